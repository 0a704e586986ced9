#include "lib/history/repair.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/change/ruling.h"
#include "lib/history/attributes.h"
#include "lib/history/protection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *real_path(struct repair *repair, const char *path)
{
    return workspace_real_path(repair->writer.workspace, &repair->query->arena, path);
}

static const char *failure(struct repair *repair)
{
    return arena_printf(&repair->query->arena, "%m");
}

/* The guard saves such files anew when their folder becomes a repository. We can only look. */
static const char *check_unwritten(struct repair *repair, const string_list *saves)
{
    for (size_t i = 0; i < saves->count; i += 2) {
        AUTO_CLOSE int file = path_open(AT_FDCWD, saves->items[i], O_RDONLY | O_NONBLOCK);
        if (file_find_writers(file) != WRITERS_NONE)
            return arena_printf(&repair->query->arena, "a process may have %s open for writing",
                                saves->items[i]);
    }
    return NULL;
}

/* Why a command could not make this change, or NULL. */
static const char *rule_on(struct repair *repair, struct change change)
{
    const struct plan *plan = repair->query->history->plan;
    struct ruling ruling = ruling_of(&repair->query->arena, plan, &change);

    if (repair->query->history->is_inside &&
        !step_is_writable(plan_step_at(plan, change.target.path)))
        return "it is read-only";
    if (ruling.reason || ruling.checks)
        return ruling.reason ?: ruling.git.reason;
    return check_unwritten(repair, &ruling.saves);
}

static struct entry entry_at(struct repair *repair, const struct spot *spot, uint32_t mode)
{
    return (struct entry){spot->folder, spot->name, real_path(repair, spot->path), mode & S_IFMT};
}

const char *repair_check(struct repair *repair, const struct spot *spot,
                         const struct replacement *replacement)
{
    struct arena *arena = &repair->query->arena;
    const struct history *history = repair->query->history;
    const struct names *names = &history->plan->names;
    const char *path = real_path(repair, spot->path);
    const uint32_t mode = replacement->state.mode;
    const struct name_rule *rule = names_judge(names, path, NAME_WRITE);
    string_list saves = {0};

    if (history->is_inside && (!step_is_writable(plan_step_at(history->plan, path)) ||
                               (rule && rule->kind == NAME_DENIED)))
        return "it is read-only";
    if (!protection_allows(replacement->protection,
                           protection_of(arena, history->plan, path, mode, replacement->text),
                           !strcmp(replacement->origin, spot->path)))
        return "its name is protected now, and a command may have chosen what it held";
    if (!git_may_concern(path))
        return NULL;
    const char *reason = git_check_marker(arena, names, path, S_ISLNK(mode), &saves);
    if (reason)
        return hooks_allow_head(repair->query, &repair->restored, path, replacement) ? NULL
                                                                                     : reason;
    return check_unwritten(repair, &saves)
               ?: hooks_check(repair->query, &repair->restored, path, replacement);
}

/* Records the change that comes next. A failure means that it must not be made. */
static const char *record(struct repair *repair, struct keeping *keeping)
{
    const struct history *history = repair->query->history;
    struct arena *arena = &repair->query->arena;

    if (keeping->kind != RECORD_MOVE && keeping->state.mode) {
        if (S_ISLNK(keeping->state.mode))
            keeping->text = spot_read_link(arena, &keeping->spot);
        keeping->protection =
            protection_to_record(arena, history->plan, real_path(repair, keeping->spot.path),
                                 keeping->state.mode, keeping->text);
        keeping->is_hidden |= query_is_hidden(repair->query, keeping->spot.path);
    }
    /* Originals are not evicted, so a command's undo must not overdraw for them. */
    repair->writer.overdraws = !history->is_inside || keeping->content != CONTENT_ORIGINAL;
    bool is_kept = writer_keep(&repair->writer, keeping);
    repair->writer.overdraws = true;
    if (is_kept)
        return NULL;
    writer_take_back(&repair->writer, keeping);
    return arena_printf(arena, "what is there now cannot be kept, as %s",
                        content_loss(keeping->content));
}

/* A file that is moved into place keeps its mtime. The undo's own renames alter ctimes too. */
static bool is_saved_meanwhile(struct repair *repair, const struct file_state *state)
{
    return (state->modified > repair->began && state->modified <= time_of_day()) ||
           (state->changed > repair->began && !rewind_has_seen(repair->rewind, state));
}

/*
 * The same, for a change that destroys the content. Only --force does that to a person's, who may
 * also have saved the file since the model was made.
 */
static const char *record_loss(struct repair *repair, struct keeping *keeping)
{
    const struct file_state *state = &keeping->state;
    const bool force = repair->query->request.force;
    bool is_persons = force && S_ISREG(state->mode) && !rewind_knows(repair->rewind, state);

    if (!force && S_ISREG(state->mode) && is_saved_meanwhile(repair, state))
        return "it has changed during the undo";
    keeping->content = is_persons ? CONTENT_ORIGINAL : CONTENT_LEAVING;
    /* The plan does not know which names it would hide in a folder that has just been renamed. */
    keeping->is_hidden = is_persons && !repair->query->history->is_inside;
    return record(repair, keeping);
}

/* Takes the outcome of the change, with errno. */
static const char *conclude(struct repair *repair, const struct keeping *keeping, bool succeeded)
{
    const char *reason = succeeded ? NULL : failure(repair);

    if (!succeeded && keeping->is_linked)
        writer_detach(&repair->writer, keeping);
    if ((!succeeded || keeping->kind != RECORD_REMOVAL) &&
        state_read(&repair->sealed, keeping->spot.folder, keeping->spot.name))
        writer_queue(&repair->writer, RECORD_AFTER, keeping->number, &repair->sealed);
    writer_note_attributes(&repair->writer, keeping);
    return reason;
}

static const char *empty_folder(struct repair *repair, const struct spot *spot)
{
    struct arena *arena = &repair->query->arena;
    AUTO_CLOSE int folder =
        openat(spot->folder, spot->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    string_list names = {0};
    const char *reason = NULL;

    repair_unlock(repair, spot);
    if (folder < 0 || !spot_list(&names, arena, spot))
        return failure(repair);
    VEC_EACH (name, &names) {
        const char *its = repair_remove(
            repair, &(struct spot){folder, *name, path_join(arena, spot->path, *name)});
        reason = reason ?: its;
    }
    return reason;
}

const char *repair_remove(struct repair *repair, const struct spot *spot)
{
    struct keeping keeping = {RECORD_REMOVAL, *spot, .may_link = true};
    const char *reason = NULL;

    if (!state_read(&keeping.state, spot->folder, spot->name))
        return failure(repair);
    if (!keeping.state.mode)
        return NULL;
    bool is_folder = S_ISDIR(keeping.state.mode);
    if (repair->query->history->is_inside)
        reason =
            rule_on(repair, (struct change){CHANGE_REMOVE,
                                            .target = entry_at(repair, spot, keeping.state.mode)});
    if (!reason && is_folder) {
        const int64_t modified = keeping.state.modified;
        reason = empty_folder(repair, spot);
        state_read(&keeping.state, spot->folder, spot->name);
        keeping.state.modified = modified;
        keeping.text = attributes_read(&repair->query->arena, spot, keeping.state.mode);
    }
    if (reason || (reason = record_loss(repair, &keeping)))
        return reason;
    repair->count++;
    return conclude(repair, &keeping,
                    unlinkat(spot->folder, spot->name, is_folder ? AT_REMOVEDIR : 0) == 0);
}

static bool set_time(const struct spot *spot, int file, const struct file_state *state)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {state->modified / NANOSECONDS, state->modified % NANOSECONDS}};

    if (times[1].tv_nsec < 0)
        times[1] = (struct timespec){times[1].tv_sec - 1, times[1].tv_nsec + NANOSECONDS};
    return (file >= 0 ? futimens(file, times)
                      : utimensat(spot->folder, spot->name[0] ? spot->name : ".", times,
                                  AT_SYMLINK_NOFOLLOW)) == 0;
}

/* Some file systems have no modes, and only an owner can set them. The content is what counts. */
static bool fill(int file, const struct replacement *replacement)
{
    if (!file_copy(file, replacement->content))
        return false;
    attributes_copy(file, replacement->content);
    fchmod(file, replacement->state.mode & ALLPERMS);
    set_time(NULL, file, &replacement->state);
    return true;
}

/* `draft` is the whole file with no name yet, or -1. */
static bool make(struct repair *repair, const struct spot *spot,
                 const struct replacement *replacement, int draft)
{
    const struct workspace *workspace = repair->writer.workspace;
    const uint32_t mode = replacement->state.mode;

    if (S_ISDIR(mode))
        return mkdirat(spot->folder, spot->name, S_IRWXU) == 0;
    if (S_ISLNK(mode))
        return symlinkat(replacement->text, spot->folder, spot->name) == 0 &&
               set_time(spot, -1, &replacement->state);
    if (!S_ISREG(mode))
        return mknodat(spot->folder, spot->name, mode, 0) == 0 &&
               spot_set_mode(workspace, spot, mode);
    if (draft >= 0)
        return linkat(workspace->descriptors, arena_printf(&repair->query->arena, "%d", draft),
                      spot->folder, spot->name, AT_SYMLINK_FOLLOW) == 0;
    AUTO_CLOSE int file =
        openat(spot->folder, spot->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && fill(file, replacement);
}

const char *repair_put(struct repair *repair, const struct spot *spot,
                       const struct replacement *replacement)
{
    struct keeping keeping = {RECORD_BEFORE, .spot = *spot};
    size_t count = repair->count;
    AUTO_CLOSE int draft = S_ISREG(replacement->state.mode)
                               ? openat(spot->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600)
                               : -1;

    if (draft >= 0 && !fill(draft, replacement))
        return failure(repair);
    const char *reason = repair_remove(repair, spot) ?: record(repair, &keeping);
    if (reason)
        return reason;
    repair->count += repair->count == count;
    if ((reason = conclude(repair, &keeping, make(repair, spot, replacement, draft))))
        return reason;
    if (S_ISREG(replacement->state.mode) && replacement->is_kept)
        writer_queue(&repair->writer, RECORD_COPY, keeping.number, &replacement->state);
    if (S_ISREG(replacement->state.mode))
        writer_note_index(&repair->writer, &keeping);
    struct restored *restored = arena_alloc(&repair->query->arena, sizeof(*restored));
    *restored = (struct restored){replacement->state, repair->sealed};
    map_put(&repair->restored, &repair->query->arena, real_path(repair, spot->path), restored);
    return NULL;
}

const char *repair_overwrite(struct repair *repair, const struct spot *spot,
                             const struct replacement *replacement)
{
    struct keeping keeping = {RECORD_BEFORE, *spot,
                              .text = attributes_read(&repair->query->arena, spot, S_IFREG)};
    const char *reason = state_read(&keeping.state, spot->folder, spot->name)
                             ? record_loss(repair, &keeping)
                             : failure(repair);

    if (reason)
        return reason;
    AUTO_CLOSE int file = spot_open(repair->writer.workspace, spot, O_WRONLY, true);
    repair->count++;
    return conclude(repair, &keeping,
                    file >= 0 && ftruncate(file, 0) == 0 && fill(file, replacement));
}

const char *repair_link(struct repair *repair, const struct spot *from, const struct spot *to)
{
    struct keeping keeping = {RECORD_BEFORE, .spot = *to};
    const char *reason =
        rule_on(repair, (struct change){CHANGE_LINK, entry_at(repair, to, 0),
                                        .source = entry_at(repair, from, S_IFREG)});

    if (reason || (reason = repair_remove(repair, to) ?: record(repair, &keeping)))
        return reason;
    repair->count++;
    return conclude(repair, &keeping,
                    linkat(from->folder, from->name, to->folder, to->name, 0) == 0);
}

const char *repair_move(struct repair *repair, const struct spot *from, const struct spot *to)
{
    struct keeping keeping = {RECORD_MOVE, *to, .text = from->path};

    if (!state_read(&keeping.state, from->folder, from->name))
        return failure(repair);
    const char *reason =
        rule_on(repair, (struct change){CHANGE_RENAME, entry_at(repair, to, 0),
                                        .source = entry_at(repair, from, keeping.state.mode)});
    if (reason || (reason = record(repair, &keeping)))
        return reason;
    /* NFS and some others know no flags. */
    if (renameat2(from->folder, from->name, to->folder, to->name, RENAME_NOREPLACE) == 0 ||
        (errno == EINVAL && renameat(from->folder, from->name, to->folder, to->name) == 0))
        return conclude(repair, &keeping, true);
    writer_take_back(&repair->writer, &keeping);
    return failure(repair);
}

const char *repair_adjust(struct repair *repair, const struct spot *spot,
                          const struct file_state *wanted, const char *attributes)
{
    const struct workspace *workspace = repair->writer.workspace;
    struct keeping keeping = {RECORD_BEFORE, .spot = *spot};
    const struct file_state *now = &keeping.state;

    if (!state_read(&keeping.state, spot->folder, spot->name))
        return failure(repair);
    if ((now->mode ^ wanted->mode) & S_IFMT)
        return "it has just changed";
    bool sets_time = (S_ISREG(now->mode) || S_ISDIR(now->mode)) && wanted->modified != SAME_TIME &&
                     now->modified != wanted->modified;
    keeping.text = attributes ? attributes_read(&repair->query->arena, spot, now->mode) : NULL;
    if (keeping.text && !strcmp(keeping.text, attributes))
        keeping.text = attributes = NULL;
    if (now->mode == wanted->mode && !sets_time && !attributes)
        return NULL;
    const char *reason = record(repair, &keeping);
    if (reason)
        return reason;
    /* Extended attributes need the rights to read and write, and an ACL among them sets the mode.
     */
    bool is_set = !attributes || (spot_set_mode(workspace, spot, now->mode | S_IRUSR | S_IWUSR) &&
                                  attributes_write(spot, attributes));
    is_set &=
        (now->mode == wanted->mode && !attributes) || spot_set_mode(workspace, spot, wanted->mode);
    return conclude(repair, &keeping, is_set && (!sets_time || set_time(spot, -1, wanted)));
}

void repair_unlock(struct repair *repair, const struct spot *spot)
{
    struct file_state state;

    if (!state_read(&state, spot->folder, spot->name) || !S_ISDIR(state.mode) ||
        (state.mode & S_IRWXU) == S_IRWXU)
        return;
    state.mode |= S_IRWXU;
    state.modified = SAME_TIME;
    repair_adjust(repair, spot, &state, NULL);
}
