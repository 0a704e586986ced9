#include "lib/history/hooks.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/git/config.h"
#include "lib/names/git_names.h"
#include "lib/names/git_nested.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    VISIT_LIMIT = 2000,
    DEPTH_LIMIT = 40, /* of links, folders and includes */
};

struct audit {
    struct query *query;
    struct arena *arena;
    const struct map *restored;
    const char *path; /* of the file that is to come back */
    int64_t since;    /* the start of the chosen steps */
    size_t visits;
    const char *changed; /* the first path that cannot be trusted */

    /* Inodes, from the journals. */
    bool is_read;
    bool has_gaps;
    struct map touched; /* by any step since */
    struct map foreign; /* by one that is not being undone */
    struct map moved;   /* of folders, each to the path that it had at the start, or "" */
    struct map targets; /* the paths to which folders were moved */
};

static const char *inode_key(struct audit *audit, const struct file_state *state)
{
    return arena_printf(audit->arena, "%" PRIx64, state->inode);
}

static void note_part(struct audit *audit, const struct part *part)
{
    audit->has_gaps |= part->head.incomplete;
    VEC_EACH (record, &part->records) {
        if (!record_is_change(record) || record->head.time < audit->since)
            continue;
        const char *key =
            inode_key(audit, record->head.state.mode ? &record->head.state : &record->after);
        map_add(&audit->touched, audit->arena, key);
        if (!part->is_chosen)
            map_add(&audit->foreign, audit->arena, key);
    }
}

static void note_move(struct audit *audit, const struct record *record)
{
    const char *key = inode_key(audit, &record->head.state);
    const char *origin = record->text;

    for (const char *above = origin; above[1]; above = path_parent(audit->arena, above))
        if (map_get(&audit->targets, above))
            origin = "";
    if (!map_get(&audit->moved, key))
        map_put(&audit->moved, audit->arena, key, origin);
    map_add(&audit->targets, audit->arena, record->path);
}

static bool has_moved(struct audit *audit, const char *path, const struct file_state *folder)
{
    const char *origin = map_get(&audit->moved, inode_key(audit, folder));
    const char *now = workspace_path_of(audit->query->history->workspace, path);

    return origin && (!now || strcmp(origin, now) != 0);
}

static void read_journals(struct audit *audit)
{
    struct ledger ledger = store_read_ledger(audit->query->history->store);

    audit->is_read = true;
    audit->has_gaps = ledger.dropped >= audit->since || ledger.missed >= audit->since;
    VEC_EACH (part, &audit->query->involved)
        note_part(audit, *part);
    record_list records = query_changes(audit->query, &audit->query->involved);
    VEC_EACH (each, &records)
        if ((*each)->head.kind == RECORD_MOVE && S_ISDIR((*each)->head.state.mode) &&
            (*each)->head.time >= audit->since)
            note_move(audit, *each);
}

/*
 * No command can set a ctime, but the kernel's clock for it is coarse, so the journals are asked
 * too. A folder's ctime changes with its entries; what matters of one is that it was not moved
 * here.
 */
static bool is_trusted(struct audit *audit, const char *path, const struct file_state *now)
{
    const struct restored *restored = map_get(audit->restored, path);
    const struct file_state *state = restored ? &restored->kept : now;

    if (path_within(audit->query->history->workspace->path, path) ||
        !(S_ISREG(now->mode) || S_ISLNK(now->mode) || S_ISDIR(now->mode)) ||
        !step_is_writable(plan_step_at(audit->query->history->plan, path)))
        return true;
    if (!audit->is_read)
        read_journals(audit);
    if (S_ISDIR(now->mode))
        return (!restored || restored->placed.inode == now->inode) &&
               !(restored ? map_get(&audit->foreign, inode_key(audit, state)) != NULL
                          : has_moved(audit, path, now)) &&
               (state->changed < audit->since || !audit->has_gaps);
    AUTO_CLOSE int file = path_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return (!restored || state_is_same(&restored->placed, now)) && state->changed < audit->since &&
           !map_get(restored ? &audit->foreign : &audit->touched, inode_key(audit, state)) &&
           file_find_writers(file) != WRITERS_SOME;
}

static bool may_go_on(struct audit *audit, const char *path, int depth)
{
    if (!audit->changed && (depth > DEPTH_LIMIT || ++audit->visits > VISIT_LIMIT))
        audit->changed = path;
    return !audit->changed;
}

/* Looks at each folder and link on the way from `at`, and at all that lies below the end. */
static void follow(struct audit *audit, const char *at, const char *rest, int depth)
{
    struct arena *arena = audit->arena;
    struct file_state state = {.mode = S_IFDIR};
    string_list names = {0};

    if (!may_go_on(audit, at, depth))
        return;
    at = rest[0] == '/' ? "/" : at;
    for (const char *name; (name = resolve_next_name(arena, &rest));) {
        const char *folder = at;
        if (!strcmp(name, "..")) {
            at = path_parent(arena, at);
            continue;
        }
        at = path_join(arena, folder, name);
        if (state_read(&state, AT_FDCWD, at) ? !is_trusted(audit, at, &state) : errno != ENOTDIR) {
            audit->changed = at;
            return;
        }
        if (S_ISLNK(state.mode)) {
            const char *text = spot_read_link(arena, &(struct spot){AT_FDCWD, at, NULL});
            follow(audit, folder, arena_printf(arena, "%s/%s", text ?: name, rest), depth + 1);
            return;
        }
    }
    if (!S_ISDIR(state.mode) || !step_is_writable(plan_step_at(audit->query->history->plan, at)))
        return;
    if (!spot_list(&names, arena, &(struct spot){AT_FDCWD, at, NULL}))
        audit->changed = at;
    VEC_EACH (name, &names)
        follow(audit, at, *name, depth + 1);
}

static void follow_value(struct audit *audit, const char *folder, const char *value)
{
    if (value[0])
        follow(audit, "/", path_join(audit->arena, folder, value), 0);
}

static const char *read_settings(struct audit *audit, const char *file)
{
    return io_read_file(audit->arena, AT_FDCWD, file, GIT_FILE_LIMIT, NULL) ?: "";
}

/* `top` is the folder in which git runs hooks. */
static void check_settings(struct audit *audit, const char *top, const char *file, const char *text,
                           int depth)
{
    struct arena *arena = audit->arena;
    const char *folder = path_parent(arena, file);
    git_settings settings = git_config_parse(arena, text);

    VEC_EACH (one, &settings)
        if (git_setting_is(one, "core", "worktree"))
            top = path_join(arena, folder, one->value);
    VEC_EACH (one, &settings) {
        if (git_setting_is(one, "core", "hookspath"))
            follow_value(audit, top, one->value);
        if (!git_setting_is(one, "include", "path") && !git_setting_is(one, "includeif", "path"))
            continue;
        const char *included = path_join(arena, folder, one->value);
        follow_value(audit, folder, one->value);
        if (may_go_on(audit, included, depth))
            check_settings(audit, top, included, read_settings(audit, included), depth + 1);
    }
}

/* For a git directory that is about to count as one, or to get `top` for its work tree. */
static void check_directory(struct audit *audit, const char *top, const char *directory)
{
    struct arena *arena = audit->arena;
    const char *common = git_follow_pointer(arena, directory, "commondir", "") ?: directory;
    const char *files[] = {path_join(arena, common, "config"),
                           path_join(arena, directory, "config.worktree")};

    for (size_t i = 0; i < COUNT_OF(files); i++)
        check_settings(audit, top, files[i], read_settings(audit, files[i]), 0);
}

static const char *read_content(struct arena *arena, const struct replacement *replacement)
{
    int64_t size = replacement->state.size;
    char *text = size <= GIT_FILE_LIMIT ? arena_alloc(arena, (size_t)size + 1) : NULL;

    return text && pread(replacement->content, text, (size_t)size, 0) == size ? text : NULL;
}

static void check_file(struct audit *audit, enum git_role role,
                       const struct replacement *replacement)
{
    struct arena *arena = audit->arena;
    const char *folder = path_parent(arena, audit->path);
    const char *text =
        S_ISLNK(replacement->state.mode) ? replacement->text : read_content(arena, replacement);
    const char *top = strcmp(path_name(folder), ".git") ? folder : path_parent(arena, folder);

    if (!text) {
        audit->changed = audit->path;
    } else if (role == GIT_DOT_GIT) {
        if (S_ISREG(replacement->state.mode))
            text = git_pointer_parse(arena, text, "gitdir: ");
        if (text)
            check_directory(audit, folder, path_join(arena, folder, text));
    } else if (S_ISLNK(replacement->state.mode)) {
        follow_value(audit, folder, text);
        if (role == GIT_CONFIG)
            check_settings(audit, top, audit->path,
                           read_settings(audit, path_join(arena, folder, text)), 0);
    } else {
        check_settings(audit, top, audit->path, text, 0);
    }
}

const char *hooks_check(struct query *query, const struct map *restored, const char *path,
                        const struct replacement *replacement)
{
    struct arena arena = {0};
    struct audit audit = {query, &arena, restored, path, .since = query->chosen.items[0]->began};
    enum git_role role = git_name_of(&arena, &query->history->plan->names, path).role;
    const char *reason = NULL;

    if (S_ISLNK(replacement->state.mode)
            ? role != GIT_PLAIN && role != GIT_MODULE
            : replacement->content >= 0 && (role == GIT_CONFIG || role == GIT_DOT_GIT))
        check_file(&audit, role, replacement);
    if (audit.changed)
        reason = arena_printf(&query->arena,
                              "it leads git to %s, which may have changed since; move that away, "
                              "and undo again",
                              audit.changed);
    arena_free(&arena);
    return reason;
}

/* Whether the folder was at its place before the chosen steps. */
static bool was_there(struct audit *audit, const char *path)
{
    const struct restored *restored = map_get(audit->restored, path);
    struct file_state now;

    if (!state_read(&now, AT_FDCWD, path) || !S_ISDIR(now.mode) || !is_trusted(audit, path, &now))
        return false;
    const struct file_state *state = restored ? &restored->kept : &now;
    return state->born && state->born < audit->since &&
           !map_get(restored ? &audit->foreign : &audit->touched, inode_key(audit, state));
}

static bool is_as_before(struct audit *audit, const struct file_state *head)
{
    /* These may be large, and git runs nothing from them. Each submodule is checked by itself. */
    static const char *data[] = {"objects", "refs", "logs", "lfs", "modules"};
    struct arena *arena = audit->arena;
    const char *folder = path_parent(arena, audit->path);
    string_list names = {0};

    read_journals(audit);
    if (head->changed >= audit->since || map_get(&audit->foreign, inode_key(audit, head)) ||
        !was_there(audit, path_join(arena, folder, "objects")) ||
        !was_there(audit, path_join(arena, folder, "refs")) ||
        !spot_list(&names, arena, &(struct spot){AT_FDCWD, folder, NULL}))
        return false;
    follow(audit, "/", audit->path, 0);
    VEC_EACH (name, &names)
        if (!string_list_has(&(string_list){data, COUNT_OF(data), 0}, *name))
            follow(audit, folder, *name, 0);
    check_directory(audit, folder, folder);
    return !audit->changed;
}

bool hooks_allow_head(struct query *query, const struct map *restored, const char *path,
                      const struct replacement *replacement)
{
    struct arena arena = {0};
    struct audit audit = {query, &arena, restored, path, .since = query->chosen.items[0]->began};
    bool allows = !strcmp(path_name(path), "HEAD") && S_ISREG(replacement->state.mode) &&
                  is_as_before(&audit, &replacement->state);

    arena_free(&arena);
    return allows;
}
