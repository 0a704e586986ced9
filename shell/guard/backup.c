#include "shell/guard/backup.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/history/attributes.h"
#include "lib/history/protection.h"
#include "lib/history/request.h"
#include "shell/guard/backup_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    STOP_TRIES = 400,
    STOP_PAUSE_MS = 5,
};

/* What a change does to one name. */
struct touch {
    struct keeping keeping;
    struct tracked *pending; /* the file that is there, if some part has yet to seal it */
    struct tracked *known;   /* the same, if this part left it so and has its past */
    bool is_new;             /* this part made it, and has left it so */
    bool is_written;         /* by commands, so far */
    bool writes;             /* the command gets a descriptor to write it */
    bool is_shared;          /* see struct tracked */
    bool is_link;            /* it is a further name of a file, which may be open */
    bool is_recorded;        /* else the record of `known` serves */
};

void backup_start(struct backup *backup, struct judge *judge, pthread_rwlock_t *handovers)
{
    *backup = (struct backup){.judge = judge,
                              .handovers = handovers,
                              .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                              .name_is_free = PTHREAD_COND_INITIALIZER,
                              .workspace = {NULL, -1, -1, judge->processes->own_descriptors},
                              .all = -1,
                              .store = {-1, -1, .session = time_of_day()},
                              .wake = -1};
}

/* A session has one workspace and one home for life. */
void backup_update(struct backup *backup, const struct history_terms *terms)
{
    pthread_mutex_lock(&backup->lock);
    arena_free(&backup->terms_arena);
    backup->terms = *terms;
    backup->terms.folder = NULL;
    backup->terms.workspace = backup->workspace.path =
        terms->workspace ? arena_strdup(&backup->terms_arena, terms->workspace) : NULL;
    backup->store.limit = (int64_t)terms->limit;
    backup->store.keep = (int64_t)terms->keep * NANOSECONDS;
    backup->store.credit = backup->store.floor_holds_until = 0;
    io_close(&backup->workspace.root);
    if (terms->workspace)
        backup->workspace.root = path_open(AT_FDCWD, terms->workspace, O_PATH | O_DIRECTORY);
    backup->is_on = terms->is_on && terms->workspace;
    pthread_mutex_unlock(&backup->lock);
}

void backup_take_folder(struct backup *backup, int folder, bool is_workspace)
{
    int *slot = is_workspace ? &backup->workspace.beside : &backup->all;

    pthread_mutex_lock(&backup->lock);
    io_close(slot);
    *slot = folder;
    if (!is_workspace && LIST_EMPTY(&backup->parts))
        store_close(&backup->store);
    pthread_mutex_unlock(&backup->lock);
}

/* Its path is NULL unless the history is for that name. */
static struct spot spot_of(struct backup *backup, const struct entry *entry)
{
    const char *path = workspace_path_of(&backup->workspace, entry->path);

    pthread_rwlock_rdlock(&backup->judge->rules_lock);
    if (path && !step_is_writable(plan_step_at(&backup->judge->plan, entry->path)))
        path = NULL;
    pthread_rwlock_unlock(&backup->judge->rules_lock);
    return (struct spot){entry->folder, entry->name, path};
}

/* Fills in what is known of the file that is now at `path`. */
static void recognize(struct backup *backup, struct kept_change *kept, struct touch *touch,
                      const char *path)
{
    const struct file_state *state = &touch->keeping.state;
    struct tracked *known = part_find_file(kept->part, path);

    touch->pending = parts_find_pending(backup, path);
    if (touch->pending && tracked_is_replaced(touch->pending, state)) {
        parts_seal(backup, touch->pending, state);
        touch->pending = NULL;
    }
    touch->is_written = S_ISREG(state->mode) && ((touch->pending && touch->pending->is_written) ||
                                                 parts_have_written(backup, state));
    if (!known || !S_ISREG(state->mode) || (touch->pending && touch->pending != known) ||
        !(known->is_pending || state_is_same(&known->after, state)))
        return;
    touch->is_new = known->is_new;
    if (known->is_covered && state->links == 1)
        touch->known = known;
}

static void record(struct backup *backup, struct kept_change *kept, struct touch touch)
{
    struct keeping *keeping = &touch.keeping;

    if (S_ISLNK(keeping->state.mode) && keeping->kind != RECORD_MOVE)
        keeping->text = spot_read_link(&kept->arena, &keeping->spot);
    if (keeping->state.mode && keeping->kind != RECORD_MOVE) {
        pthread_rwlock_rdlock(&backup->judge->rules_lock);
        keeping->protection = protection_to_record(
            &kept->arena, &backup->judge->plan,
            workspace_real_path(&backup->workspace, &kept->arena, keeping->spot.path),
            keeping->state.mode, keeping->text);
        pthread_rwlock_unlock(&backup->judge->rules_lock);
    }
    touch.is_recorded = true;
    writer_keep(&kept->part->writer, keeping);
    VEC_PUSH(&kept->arena, &kept->touches, touch);
}

static enum content_place place_for(const struct touch *touch)
{
    return touch->known        ? CONTENT_SUPERSEDED
           : touch->is_written ? CONTENT_LEAVING
                               : CONTENT_ORIGINAL;
}

/* Each removal alters a folder's mtime, so that is noted ahead of the first. */
static void note_folder(struct kept_change *kept, const struct spot *spot)
{
    struct open_part *part = kept->part;
    struct arena *arena = &part->writer.arena;
    const char *path = path_parent(&kept->arena, spot->path);

    if (map_get(&part->folders, path))
        return;
    struct file_state *state = arena_alloc(arena, sizeof(*state));
    state_read(state, spot->folder, "");
    map_put(&part->folders, arena, arena_strdup(arena, path), state);
}

static void describe_folder(struct kept_change *kept, struct keeping *keeping)
{
    const struct file_state *full = map_get(&kept->part->folders, keeping->spot.path);

    if (full && state_is_of_file(full, &keeping->state))
        keeping->state.modified = full->modified;
    keeping->text = attributes_read(&kept->arena, &keeping->spot, keeping->state.mode);
}

/* With `leaves`, it lives on outside the workspace, and a folder takes its files along. */
static void keep_removed(struct backup *backup, struct kept_change *kept, struct spot spot,
                         bool leaves)
{
    struct touch touch = {.keeping = {RECORD_REMOVAL, spot, .may_link = !leaves}};
    string_list names = {0};

    if (!state_read(&touch.keeping.state, spot.folder, spot.name))
        kept->unseen = spot.path;
    if (!touch.keeping.state.mode)
        return;
    note_folder(kept, &spot);
    if (S_ISDIR(touch.keeping.state.mode))
        describe_folder(kept, &touch.keeping);
    if (leaves && S_ISDIR(touch.keeping.state.mode)) {
        AUTO_CLOSE int folder = openat(spot.folder, spot.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (!spot_list(&names, &kept->arena, &spot))
            kept->unseen = spot.path;
        VEC_EACH (name, &names)
            keep_removed(backup, kept,
                         (struct spot){folder, *name, path_join(&kept->arena, spot.path, *name)},
                         true);
    }
    if (S_ISREG(touch.keeping.state.mode) && touch.keeping.state.links > 1)
        parts_note_survivor(backup, &touch.keeping.state);
    touch.keeping.may_link &= !parts_is_survivor(backup, &touch.keeping.state);
    recognize(backup, kept, &touch, spot.path);
    /* git links each new object into place, and removes its first name. */
    touch.keeping.content =
        touch.is_new && touch.keeping.state.links > 1 ? CONTENT_SUPERSEDED : place_for(&touch);
    record(backup, kept, touch);
    /* backup_after must not use a folder that has been closed. */
    if (leaves)
        kept->touches.items[kept->touches.count - 1].keeping.spot.folder = -1;
}

static void keep_made(struct backup *backup, struct kept_change *kept, struct spot spot)
{
    record(backup, kept, (struct touch){.keeping = {RECORD_BEFORE, .spot = spot}, .writes = true});
}

static void keep_altered(struct backup *backup, struct kept_change *kept, struct touch touch,
                         const struct change *change)
{
    struct keeping *keeping = &touch.keeping;

    recognize(backup, kept, &touch, keeping->spot.path);
    keeping->content = touch.writes ? place_for(&touch) : CONTENT_IN_PLACE;
    if (touch.known) {
        if (!touch.known->is_pending)
            writer_reopen(&kept->part->writer, touch.known->number, &keeping->state);
        VEC_PUSH(&kept->arena, &kept->touches, touch);
        return;
    }
    if (touch.writes && !touch.pending && keeping->state.links == 1) {
        AUTO_CLOSE int file = spot_open(&backup->workspace, &keeping->spot, O_RDONLY, false);
        touch.is_shared = file >= 0 && file_find_writers(file) == WRITERS_SOME;
    }
    if (!touch.writes && change->flags == BACKUP_EXTENDED)
        keeping->text = attributes_read(&kept->arena, &keeping->spot, keeping->state.mode);
    record(backup, kept, touch);
}

/* The source gets a record too, as it can now be changed under the other name. */
static void keep_linked(struct backup *backup, struct kept_change *kept, struct spot source,
                        struct spot target)
{
    struct touch touch = {.keeping = {RECORD_BEFORE, .spot = source}};

    if (source.path && state_read(&touch.keeping.state, source.folder, source.name) &&
        S_ISREG(touch.keeping.state.mode)) {
        recognize(backup, kept, &touch, source.path);
        touch.known = NULL;
        record(backup, kept, touch);
    }
    record(backup, kept,
           (struct touch){.keeping = {RECORD_BEFORE, .spot = target}, .is_link = true});
}

/* `now` is where the file is at this moment, and `from` where the record says that it is. */
static void keep_moved(struct backup *backup, struct kept_change *kept, struct spot now,
                       const char *from, struct spot to)
{
    struct touch touch = {.keeping = {RECORD_MOVE, to, .text = from}};

    state_read(&touch.keeping.state, now.folder, now.name);
    recognize(backup, kept, &touch, now.path);
    record(backup, kept, touch);
}

static void keep_renamed(struct backup *backup, struct kept_change *kept, struct spot from,
                         struct spot to, bool exchanges)
{
    if (exchanges && from.path && to.path) {
        keep_moved(backup, kept, from, from.path, (struct spot){-1, NULL, EXCHANGE_PATH});
        keep_moved(backup, kept, to, to.path, from);
        keep_moved(backup, kept, from, EXCHANGE_PATH, to);
    } else if (from.path && to.path) {
        keep_removed(backup, kept, to, false);
        keep_moved(backup, kept, from, from.path, to);
    } else {
        struct spot ours = to.path ? to : from;
        keep_removed(backup, kept, ours, exchanges || from.path);
        if (exchanges || to.path) {
            keep_made(backup, kept, ours);
            kept->arrival = ours;
        }
    }
}

/* These fail, or do nothing. */
static bool is_idle_rename(const struct change *change)
{
    struct file_state source;
    struct file_state target;

    return change->target.type &&
           ((change->flags & RENAME_NOREPLACE) ||
            (state_read(&source, change->source.folder, change->source.name) &&
             state_read(&target, change->target.folder, change->target.name) &&
             source.inode == target.inode));
}

/*
 * Finds the name of a file that the command has open or has resolved. A removed file may live on in
 * the history, and must be as far out of reach as if it were gone.
 */
static bool find_name(struct backup *backup, struct kept_change *kept, struct spot *spot,
                      const struct place *file, struct file_state *state)
{
    if (spot->folder < 0) {
        *spot = workspace_find(&backup->workspace, &kept->arena, spot->path);
        kept->opened = spot->folder;
        /* A folder on the way is shut, and the kernel's word for the path must do. */
        if (!strstr(spot->path, " (deleted)") &&
            (spot->folder < 0 || !state_read(state, spot->folder, spot->name)))
            *spot = (struct spot){file->file, "", spot->path};
    }
    if (spot->folder < 0 || !state_read(state, spot->folder, spot->name))
        return false;
    return state->mode && state->inode == file->info.st_ino;
}

/*
 * For a file whose name is gone: whether its one link may be the history's. It is not if it has a
 * writer or is a survivor, as such a file is always copied.
 */
static bool may_be_kept(const struct backup *backup, const struct place *file)
{
    struct file_state state;

    if (!(file->held & O_PATH) && (file->held & O_ACCMODE) != O_RDONLY)
        return false;
    return !state_read(&state, file->file, "") ||
           (S_ISREG(state.mode) && state.links == 1 && !parts_is_survivor(backup, &state));
}

static bool has_part(struct backup *backup, struct kept_change *kept, const struct change *change,
                     struct steps *steps)
{
    struct step_name step = step_of(steps, change->process);

    if (!step.id[0])
        stpcpy(step.id, NO_STEP);
    kept->part = parts_find(backup, &step, change->process);
    return kept->part;
}

/* To make or remove a name takes the kernel longest, so other names' changes go on meanwhile. */
static void step_aside(struct backup *backup, struct kept_change *kept, const char *path)
{
    kept->busy.path = path;
    kept->part->busy++;
    LIST_INSERT_HEAD(&backup->busy, &kept->busy, link);
    pthread_mutex_unlock(&backup->lock);
}

static void step_back_in(struct backup *backup, struct kept_change *kept)
{
    pthread_mutex_lock(&backup->lock);
    LIST_REMOVE(&kept->busy, link);
    kept->part->busy--;
    pthread_cond_broadcast(&backup->name_is_free);
}

long backup_before(struct backup *backup, struct kept_change *kept, const struct change *change,
                   const struct place *file, struct steps *steps)
{
    *kept = (struct kept_change){.opened = -1};
    if (!backup->is_on)
        return 0;
    pthread_mutex_lock(&backup->lock);
    kept->is_locked = true;
    if (!backup->is_on)
        return 0;
    struct spot target = spot_of(backup, &change->target);
    struct spot source = spot_of(backup, &change->source);
    struct touch touch = {.keeping.kind = RECORD_BEFORE, .writes = change->kind == CHANGE_WRITE};
    bool renames = change->kind == CHANGE_RENAME;
    bool alters = change->kind == CHANGE_WRITE || change->kind == CHANGE_ATTRIBUTES;

    /* Changes elsewhere, as in /tmp, need not wait for each other. */
    if (!target.path && !source.path) {
        pthread_mutex_unlock(&backup->lock);
        kept->is_locked = false;
        return 0;
    }
    while ((target.path && parts_is_busy(backup, target.path)) ||
           (source.path && parts_is_busy(backup, source.path)))
        pthread_cond_wait(&backup->name_is_free, &backup->lock);
    if (change->kind == CHANGE_LINK && source.path &&
        !find_name(backup, kept, &source, file, &touch.keeping.state)) {
        if (may_be_kept(backup, file))
            return -ENOENT;
        source.path = NULL;
    }
    if (alters && target.path && !find_name(backup, kept, &target, file, &touch.keeping.state)) {
        if (change->target.folder >= 0)
            return BACKUP_AGAIN;
        return may_be_kept(backup, file) ? BACKUP_SKIP : 0;
    }
    if (!(target.path || (renames && source.path)) || (renames && is_idle_rename(change)) ||
        (!alters && ((target.path && !target.path[1]) || (source.path && !source.path[1]))) ||
        !has_part(backup, kept, change, steps))
        return 0;
    /* The descriptors of a file from O_TMPFILE never show the name that it gets. */
    if (change->kind == CHANGE_LINK && !source.path &&
        state_read(&touch.keeping.state, file->file, ""))
        parts_note_survivor(backup, &touch.keeping.state);
    touch.keeping.spot = target;
    if (alters)
        keep_altered(backup, kept, touch, change);
    else if (renames)
        keep_renamed(backup, kept, source, target, change->flags & RENAME_EXCHANGE);
    else if (change->kind == CHANGE_REMOVE)
        keep_removed(backup, kept, target, false);
    else if (change->kind == CHANGE_LINK)
        keep_linked(backup, kept, source, target);
    else
        keep_made(backup, kept, target);
    if (change->kind == CHANGE_MAKE || change->kind == CHANGE_REMOVE)
        step_aside(backup, kept, target.path);
    return 0;
}

/* A link to the history has altered the ctime, which must not be taken for a person's doing. */
static void take_back(struct kept_change *kept)
{
    struct writer *writer = &kept->part->writer;
    struct file_state state;

    VEC_EACH (touch, &kept->touches) {
        if (touch->is_recorded)
            writer_take_back(writer, &touch->keeping);
        else if (!touch->known->is_pending)
            writer_queue(writer, RECORD_AFTER, touch->known->number, &touch->known->after);
        if (touch->keeping.is_linked &&
            state_read(&state, touch->keeping.spot.folder, touch->keeping.spot.name))
            writer_queue(writer, RECORD_AFTER, NO_SUBJECT, &state);
    }
}

/* Notes what the change has left at the name, or has the thread do that later. */
static void conclude(struct backup *backup, struct open_part *part, const struct touch *touch,
                     bool is_judged, bool may_be_open)
{
    const struct keeping *keeping = &touch->keeping;

    bool was_open = touch->pending;
    struct tracked *file = touch->known;
    struct file_state state = keeping->state;

    if (touch->pending && touch->is_recorded && touch->pending->is_pending)
        parts_seal(backup, touch->pending, &keeping->state);
    if (touch->is_recorded && content_loss(keeping->content))
        part_note(part, keeping->spot.path, keeping->content);
    if (touch->is_recorded && keeping->number == NO_SUBJECT)
        return;
    if (keeping->kind == RECORD_REMOVAL && !(is_judged && keeping->spot.folder >= 0))
        return;
    if (keeping->kind == RECORD_MOVE && S_ISREG(keeping->state.mode) && !is_judged)
        writer_note_index(&part->writer, keeping);
    if (touch->is_recorded)
        file = part_track(
            part, (struct tracked){
                      .path = keeping->spot.path,
                      .number = keeping->number,
                      .is_covered = (touch->writes && keeping->state.links <= 1) || touch->known,
                      .is_new = touch->is_new || (touch->writes && !keeping->state.mode)});
    file->is_written |= touch->is_written || (touch->writes && may_be_open);
    file->lingers |= is_judged || (was_open && touch->pending->lingers);
    file->is_shared |= touch->is_shared || (was_open && touch->pending->is_shared);
    if (keeping->spot.folder >= 0 &&
        (is_judged || was_open || touch->is_link || (touch->writes && may_be_open))) {
        state_read(&file->after, keeping->spot.folder, keeping->spot.name);
        parts_watch(backup, file);
    } else if (keeping->spot.folder < 0 ||
               state_read(&state, keeping->spot.folder, keeping->spot.name)) {
        parts_seal(backup, file, &state);
        writer_note_attributes(&part->writer, keeping);
    }
}

/* Records all that has come in with a folder as new. */
static void note_arrivals(struct backup *backup, struct kept_change *kept, const struct spot *spot)
{
    AUTO_CLOSE int folder =
        openat(spot->folder, spot->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct writer *writer = &kept->part->writer;
    string_list names = {0};
    struct file_state state;

    if (folder >= 0)
        spot_list(&names, &kept->arena, spot);
    VEC_EACH (name, &names) {
        struct keeping keeping = {
            RECORD_BEFORE, .spot = {folder, *name, path_join(&kept->arena, spot->path, *name)}};
        if (writer_keep(writer, &keeping) && state_read(&state, folder, *name))
            writer_queue(writer, RECORD_AFTER, keeping.number, &state);
        note_arrivals(backup, kept, &keeping.spot);
    }
}

static bool may_stay_open(const struct change *change)
{
    return change->kind == CHANGE_WRITE || (change->kind == CHANGE_MAKE && S_ISREG(change->mode));
}

static void conclude_all(struct backup *backup, struct kept_change *kept,
                         const struct change *change, bool is_judged)
{
    struct file_state state;

    VEC_EACH (touch, &kept->touches) {
        const struct keeping *keeping = &touch->keeping;
        bool is_last = touch + 1 == kept->touches.items + kept->touches.count;
        if (is_judged && keeping->is_linked &&
            state_read(&state, keeping->spot.folder, keeping->spot.name) &&
            state.inode == keeping->state.inode)
            writer_detach(&kept->part->writer, keeping);
        conclude(backup, kept->part, touch, is_judged && is_last, may_stay_open(change));
        if (keeping->kind == RECORD_MOVE && S_ISDIR(keeping->state.mode) && !is_judged)
            parts_follow_move(backup, keeping->text, keeping->spot.path);
    }
    if (kept->unseen) {
        part_note(kept->part, kept->unseen, CONTENT_UNREADABLE);
        writer_mark_incomplete(&kept->part->writer);
    }
    if (kept->arrival.path)
        note_arrivals(backup, kept, &kept->arrival);
}

/* Most waits end with the change being tried again. One for a protected file may end with it made.
 */
static bool awaits_approval(struct backup *backup, struct kept_change *kept,
                            const struct change *change)
{
    pthread_rwlock_rdlock(&backup->judge->rules_lock);
    bool awaits = protection_to_record(&kept->arena, &backup->judge->plan, change->target.path,
                                       S_IFREG, NULL) &&
                  (change->kind == CHANGE_RENAME || change->kind == CHANGE_REMOVE);
    pthread_rwlock_unlock(&backup->judge->rules_lock);
    return awaits;
}

void backup_after(struct backup *backup, struct kept_change *kept, const struct change *change,
                  enum change_outcome outcome)
{
    if (kept->busy.path)
        step_back_in(backup, kept);
    backup->waiting += outcome == OUTCOME_WAITS;
    if (kept->part && (outcome == OUTCOME_FAILED ||
                       (outcome == OUTCOME_WAITS && !awaits_approval(backup, kept, change))))
        take_back(kept);
    else if (kept->part)
        conclude_all(backup, kept, change, outcome != OUTCOME_MADE);
    if (kept->is_locked)
        pthread_mutex_unlock(&backup->lock);
    io_close(&kept->opened);
    arena_free(&kept->arena);
}

void backup_waited(struct backup *backup)
{
    backup->waiting--;
}

/*
 * A file can be sealed only once its writers have ended. They are about to be killed with init's
 * pid namespace, which is all that this signal reaches, but we would not outlive that.
 */
void backup_stop(struct backup *backup)
{
    pthread_mutex_lock(&backup->lock);
    for (int tries = 0; !parts_settle(backup) && tries < STOP_TRIES; tries++) {
        kill(-1, SIGKILL);
        pthread_mutex_unlock(&backup->lock);
        poll(NULL, 0, STOP_PAUSE_MS);
        pthread_mutex_lock(&backup->lock);
    }
}
