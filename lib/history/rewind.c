#include "lib/history/rewind.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/git/index.h"
#include "lib/history/attributes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define CHANGED_SINCE "it has changed since; --force undoes that too"

mode_t node_type(const struct node *node)
{
    return node->version ? node->version->state.mode & S_IFMT : 0;
}

/* File systems use the numbers of inodes again. A restored copy counts as the file that it was. */
static const char *identity(struct rewind *rewind, const struct file_state *state)
{
    const char *own =
        arena_printf(rewind->arena, "%" PRIx64 " %" PRIx64, state->inode, (uint64_t)state->born);

    return map_get(&rewind->copies, own) ?: own;
}

static const char *stamp(struct rewind *rewind, const struct file_state *state)
{
    return arena_printf(rewind->arena, "%" PRIx64 " %" PRIx64, state->inode,
                        (uint64_t)state->changed);
}

static struct version *new_version(struct rewind *rewind, const struct file_state *state,
                                   bool *is_new)
{
    bool is_shared = S_ISREG(state->mode) &&
                     (state->links > 1 ||
                      (rewind->linked.count && map_get(&rewind->linked, identity(rewind, state))));
    const char *key = is_shared ? identity(rewind, state) : NULL;
    struct version *version = key ? map_get(&rewind->shared, key) : NULL;

    *is_new = !version;
    if (version)
        return version;
    version = arena_alloc(rewind->arena, sizeof(*version));
    *version = (struct version){.state = *state, .is_shared = is_shared, .newest = *state};
    if (key) {
        map_put(&rewind->shared, rewind->arena, key, version);
        VEC_PUSH(rewind->arena, &rewind->all_shared, version);
    }
    return version;
}

static struct spot find_live(struct rewind *rewind, const char *live)
{
    return workspace_find(rewind->workspace, rewind->arena,
                          rewind->locate ? rewind->locate(rewind->owner, live) : live);
}

/* A removal took only a name, so the content is the one that the other name has. */
static void note_survivor(struct version *version, const char *path, const struct file_state *state)
{
    if (!version->content || version->content->head.kind == RECORD_REMOVAL) {
        version->content = NULL;
        version->live = path;
    }
    version->survivor = path;
    version->surviving = *state;
}

static void read_node(struct rewind *rewind, struct node *node, const char *path)
{
    struct spot spot = find_live(rewind, path);
    struct file_state state = {0};
    bool is_new;

    node->is_unknown = spot.folder < 0 || !state_read(&state, spot.folder, spot.name);
    io_close(&spot.folder);
    if (!state.mode)
        return;
    node->live = path;
    map_add(&rewind->seen, rewind->arena, identity(rewind, &state));
    node->version = new_version(rewind, &state, &is_new);
    /* Another of its names has been put back, but someone has written to it since that went. */
    if (!is_new && !state_is_like(&node->version->newest, &state)) {
        node->version = arena_alloc(rewind->arena, sizeof(*node->version));
        *node->version = (struct version){.state = state};
    }
    note_survivor(node->version, path, &state);
}

/* Its mode is put back by the restore, which goes by the model. */
static void enter(struct rewind *rewind, struct node *folder)
{
    const uint32_t needed = S_IRUSR | S_IXUSR;

    if (rewind->unlock && !folder->names.count &&
        (folder->version->record || (folder->version->state.mode & needed) != needed)) {
        rewind->unlock(rewind->owner, folder->live);
        folder->changed = true;
    }
}

struct node *rewind_child(struct rewind *rewind, struct node *folder, const char *name)
{
    struct node *child = map_get(&folder->children, name);

    if (child)
        return child;
    child = arena_alloc(rewind->arena, sizeof(*child));
    child->is_unknown = folder->is_unknown;
    child->latest = path_join(rewind->arena, folder->latest, name);
    if (node_type(folder) == S_IFDIR && folder->live) {
        enter(rewind, folder);
        read_node(rewind, child, child->latest);
    }
    name = arena_strdup(rewind->arena, name);
    map_put(&folder->children, rewind->arena, name, child);
    VEC_PUSH(rewind->arena, &folder->names, name);
    return child;
}

bool rewind_list(struct rewind *rewind, struct node *folder)
{
    string_list names = {0};

    if (folder->is_listed || node_type(folder) != S_IFDIR || !folder->live)
        return true;
    enter(rewind, folder);
    struct spot spot = find_live(rewind, folder->live);
    folder->is_listed = spot_list(&names, rewind->arena, &spot);
    io_close(&spot.folder);
    VEC_EACH (name, &names)
        rewind_child(rewind, folder, *name);
    return folder->is_listed;
}

void rewind_start(struct rewind *rewind, const part_list *parts)
{
    VEC_EACH (part, parts)
        VEC_EACH (record, &(*part)->records) {
            const struct file_state *state = &record->head.state;
            if (!S_ISREG(state->mode))
                continue;
            /* Without birth times, a later file with the same inode would pass for the copy. */
            if (record->head.kind == RECORD_COPY && state->born)
                map_put(&rewind->copies, rewind->arena,
                        identity(rewind, &(*part)->records.items[record->head.subject].after),
                        identity(rewind, state));
            else if (state->links > 1)
                map_add(&rewind->linked, rewind->arena, identity(rewind, state));
            if (record->head.kind == RECORD_AFTER)
                map_add(&rewind->stamps, rewind->arena, stamp(rewind, state));
        }
    rewind->root.latest = "/";
    read_node(rewind, &rewind->root, "/");
}

struct node *rewind_find(struct rewind *rewind, const char *path)
{
    struct node *node = &rewind->root;

    for (const char *name; (name = resolve_next_name(rewind->arena, &path));)
        node = rewind_child(rewind, node, name);
    return node;
}

static bool is_empty(struct rewind *rewind, struct node *folder)
{
    if (!rewind_list(rewind, folder))
        return false;
    VEC_EACH (name, &folder->names) {
        const struct node *child = rewind_child(rewind, folder, *name);
        if (child->version || child->is_unknown)
            return false;
    }
    return true;
}

/* Whether the path's folder is there. With `makes`, it adds those that are absent. */
static bool has_folder(struct rewind *rewind, const char *path, bool makes)
{
    const char *parent = path_parent(rewind->arena, path);
    struct node *folder = rewind_find(rewind, parent);

    if (makes && parent[1] && !folder->version && !folder->is_unknown &&
        has_folder(rewind, parent, true)) {
        folder->version =
            new_version(rewind, &(struct file_state){.mode = S_IFDIR | 0755}, &(bool){false});
        folder->changed = true;
    }
    return node_type(folder) == S_IFDIR;
}

bool rewind_knows(struct rewind *rewind, const struct file_state *state)
{
    return map_get(&rewind->stamps, stamp(rewind, state));
}

bool rewind_has_seen(struct rewind *rewind, const struct file_state *state)
{
    const char *key = identity(rewind, state);

    return map_get(&rewind->seen, key) || map_get(&rewind->shared, key);
}

/* Someone may change a file and keep its size and mtime. */
static bool is_tampered(struct rewind *rewind, const struct version *version)
{
    return S_ISREG(version->state.mode) && !version->is_shared &&
           !rewind_knows(rewind, &version->state);
}

/* For a file that is still open, or whose writer was killed, perhaps ahead of the change. */
static bool may_be_as_left(struct rewind *rewind, const struct version *version,
                           const struct record *record)
{
    const struct file_state *before = &record->head.state;
    const struct file_state *now = &version->state;
    const int64_t end = record->part->open_until;
    bool is_replaced = record->after.mode && !state_is_of_file(now, &record->after);

    if (record->head.kind == RECORD_MOVE && ((now->mode ^ before->mode) & S_IFMT))
        return false;
    if (record->head.kind == RECORD_MOVE && state_is_of_file(now, before) &&
        state_is_like(now, before))
        return true;
    if (!S_ISREG(now->mode))
        return !S_ISLNK(now->mode) || now->modified <= end;
    /* An undo gives each file an old mtime, so it does not matter how slow its last change was. */
    if (record->part->request && now->modified < record->part->began &&
        (before->mode ? state_is_of_file(now, before)
                      : now->born >= record->part->began - NANOSECONDS))
        return true;
    /* A later undo may have put it back. */
    return (now->changed <= end && !is_replaced) ||
           (now->modified <= end && !is_tampered(rewind, version));
}

/* Whether the version has these extended attributes, as far as both are known. */
static bool has_attributes(struct rewind *rewind, const struct version *version, const char *wanted)
{
    const char *now = version->attributes ? version->attributes->text : NULL;

    if (wanted && !now && version->live) {
        struct spot spot = find_live(rewind, version->live);
        now = attributes_read(rewind->arena, &spot, version->state.mode);
        io_close(&spot.folder);
    }
    return !wanted || !now || attributes_are_like(now, wanted);
}

/* Whether someone has taken the record back already. */
static bool is_as_before(struct rewind *rewind, const struct node *node,
                         const struct record *record)
{
    return node->version && state_is_like(&node->version->state, &record->head.state) &&
           (record->head.kind != RECORD_BEFORE ||
            has_attributes(rewind, node->version, record_attributes(record)));
}

/* Whether the node holds what the record left. */
static bool is_as_left(struct rewind *rewind, const struct node *node, const struct record *record)
{
    const struct file_state *before = &record->head.state;
    const struct file_state *now = node->version ? &node->version->state : NULL;
    bool moves = record->head.kind == RECORD_MOVE;

    if (!record->is_sealed)
        return now ? may_be_as_left(rewind, node->version, record) : !moves;
    if (!now || !record->after.mode)
        return !now && !record->after.mode;
    if (S_ISDIR(now->mode) && (moves || !S_ISDIR(before->mode)))
        return S_ISDIR(record->after.mode);
    if (!has_attributes(rewind, node->version, record->attributes_after))
        return false;
    /* A file with several names may have been sealed after a write under another. */
    if (node->version->is_shared && node->version->record &&
        node->version->record->part == record->part)
        return S_ISREG(record->after.mode);
    return state_is_like(now, &record->after) && !is_tampered(rewind, node->version);
}

/* Editors run `git status` all the time, and it saves the index anew with no entry changed. */
static bool is_refreshed_index(struct rewind *rewind, const struct node *node,
                               const struct record *record)
{
    const struct version *version = node->version;

    if (!record->index_after || node_type(node) != S_IFREG || version->is_shared)
        return false;
    AUTO_CLOSE int file =
        version->content ? rewind->open_kept(rewind->keeper, version->content) : -1;
    if (!version->content && version->live) {
        struct spot spot = find_live(rewind, version->live);
        file = spot_open(rewind->workspace, &spot, O_RDONLY, false);
        io_close(&spot.folder);
    }
    return git_index_digest(file) == record->index_after;
}

static bool is_untouched(struct rewind *rewind, const struct node *node,
                         const struct record *record)
{
    return is_as_left(rewind, node, record) || is_refreshed_index(rewind, node, record);
}

/* A reason of NULL only stops older records. */
static void stop(struct rewind *rewind, struct node *node, const char *path, const char *reason)
{
    if (!node->conflict) {
        node->conflict = arena_alloc(rewind->arena, sizeof(*node->conflict));
        VEC_PUSH(rewind->arena, &rewind->conflicts, node->conflict);
    }
    node->conflict->path = path;
    node->conflict->reason = reason ? node->conflict->reason ?: reason : NULL;
    node->conflict->has_changed = reason && !strcmp(node->conflict->reason, CHANGED_SINCE);
}

static void clear_conflict(struct node *node)
{
    if (node->conflict)
        *node->conflict = (struct conflict){0};
    node->conflict = NULL;
}

static void put_back(struct rewind *rewind, struct node *node, const struct record *record)
{
    const struct file_state *before = &record->head.state;
    bool keeps_content = before->mode && record->head.content == CONTENT_IN_PLACE &&
                         !S_ISLNK(before->mode) && node_type(node) == (before->mode & S_IFMT);
    bool is_removal = record->head.kind == RECORD_REMOVAL;
    bool is_new = false;

    clear_conflict(node);
    node->changed = true;
    /* Older records are about the file that this one was a copy of. */
    if (record->is_copy && node->version && node->version->is_shared) {
        map_put(&rewind->shared, rewind->arena, identity(rewind, &record->after), NULL);
        node->version->record = NULL;
    }
    if (!keeps_content) {
        struct version *earlier = before->mode ? new_version(rewind, before, &is_new) : NULL;
        if (node->live && node->version && node->version->is_shared && earlier != node->version)
            map_add(&rewind->unlinked, rewind->arena, node->live);
        if (!earlier || earlier != node->version)
            *node = (struct node){.version = earlier, .latest = node->latest, .changed = true};
        if (!earlier)
            return;
        if (is_removal && record->head.content != CONTENT_SUPERSEDED)
            earlier->spare = record;
        /* The removal of one name leaves the file as its other names have it. */
        if (is_removal && !is_new)
            return;
        earlier->content = record;
        earlier->live = NULL;
        earlier->sets_time = true;
    }
    struct version *version = node->version;
    int64_t modified = version->state.modified;
    version->state = *before;
    version->record = record;
    version->attributes = record_attributes(record) ? record : version->attributes;
    if (!keeps_content || !S_ISDIR(before->mode))
        return;
    /* Once a folder's entries have changed, an older mtime would hide that from tools. */
    if (modified == record->after.modified && modified != before->modified)
        version->sets_time = true;
    else
        version->state.modified = modified;
}

static void take_back_change(struct rewind *rewind, const struct record *record, bool force)
{
    const struct file_state *before = &record->head.state;
    const char *path = record->path;
    struct node *node = rewind_find(rewind, path);
    bool is_ours = !node->conflict && is_untouched(rewind, node, record);
    bool only_attributes = S_ISREG(before->mode) && record->head.content == CONTENT_IN_PLACE;

    if (node->is_unknown)
        stop(rewind, node, path, "it cannot be looked at");
    else if (!is_ours && !before->mode && !node->version)
        stop(rewind, node, path, NULL);
    else if (!is_ours && !force && is_as_before(rewind, node, record))
        clear_conflict(node);
    else if (!is_ours && !force)
        stop(rewind, node, path, CHANGED_SINCE);
    else if (only_attributes && node_type(node) != S_IFREG)
        stop(rewind, node, path, "it has been removed since");
    else if (node_type(node) == S_IFDIR && !S_ISDIR(before->mode) && !(force && before->mode) &&
             !is_empty(rewind, node))
        stop(rewind, node, path, "it holds files that are not undone");
    else if (before->mode && !has_folder(rewind, path, force))
        stop(rewind, node, path, "its folder is gone");
    else
        put_back(rewind, node, record);
}

/* Whether the writer was killed between the record and the rename. A restored copy is younger. */
static bool was_not_made(const struct record *record, const struct node *target)
{
    const struct file_state *state = target->version ? &target->version->state : NULL;

    return !record->is_sealed && state && state->inode != record->head.state.inode &&
           state->born <= record->head.time;
}

static void take_back_move(struct rewind *rewind, const struct record *record, bool force)
{
    if (path_within(record->path, record->text) || path_within(record->text, record->path))
        return;
    struct node *target = rewind_find(rewind, record->path);
    struct node *source = rewind_find(rewind, record->text);
    /* A file in a folder stops only itself, but a moved file that is stopped stays where it is. */
    bool is_ours = target->version && (!target->conflict || node_type(target) == S_IFDIR) &&
                   is_untouched(rewind, target, record);

    if (was_not_made(record, target) ||
        ((!is_ours || !record->is_sealed) && source->version &&
         state_is_like(&source->version->state, &record->head.state)))
        return;
    if (!target->version || (!is_ours && !force)) {
        stop(rewind, target, record->path,
             target->version ? CHANGED_SINCE : "it has been removed since");
    } else if (source->is_unknown || (source->version && !force)) {
        stop(rewind, target, record->path,
             arena_printf(rewind->arena, "its old name %s is taken; --force replaces that",
                          record->text + 1));
    } else if (!has_folder(rewind, record->text, force)) {
        stop(rewind, target, record->path, "the folder that it came from is gone");
    } else {
        clear_conflict(source);
        *source = *target;
        source->changed = true;
        /* It may have been written to after the move, through a descriptor from before. */
        if (is_ours && node_type(source) == S_IFREG && S_ISREG(record->head.state.mode))
            source->version->state = record->head.state;
        *target = (struct node){.latest = target->latest, .changed = true};
    }
}

/* If only one half of an exchange can be taken back, the other half stays too. */
static void end_exchange(struct rewind *rewind)
{
    struct node *between = rewind_find(rewind, EXCHANGE_PATH);
    struct node *origin = rewind->exchanged ? rewind_find(rewind, rewind->exchanged) : NULL;

    if (!between->version || (origin && !origin->version)) {
        clear_conflict(between);
        if (between->version) {
            *origin = *between;
            stop(rewind, origin, rewind->exchanged, "what it was exchanged with cannot go back");
        }
        *between = (struct node){.latest = between->latest, .changed = true};
    }
    rewind->exchanged = NULL;
}

void rewind_take_back(struct rewind *rewind, const record_list *records, bool force)
{
    for (size_t i = records->count; i--;) {
        const struct record *record = records->items[i];
        if (record->head.kind != RECORD_MOVE) {
            take_back_change(rewind, record, force);
            continue;
        }
        take_back_move(rewind, record, force);
        if (!strcmp(record->text, EXCHANGE_PATH))
            rewind->exchanged = record->path;
        else if (!strcmp(record->path, EXCHANGE_PATH))
            end_exchange(rewind);
    }
}

/* A name that the undo removes may be gone by the time that a link is to be made from it. */
static bool has_lasting_survivor(const struct rewind *rewind, const struct version *version)
{
    return version->survivor &&
           (version->state.links == 1 || !map_get(&rewind->unlinked, version->survivor));
}

static void search(struct rewind *rewind, const struct spot *spot)
{
    AUTO_CLOSE int folder = openat(spot->folder, spot->name[0] ? spot->name : ".",
                                   O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct arena arena = {0};
    string_list names = {0};
    struct file_state state;

    spot_list(&names, &arena, spot);
    VEC_EACH (name, &names) {
        const char *path = path_join(&arena, spot->path, *name);
        if (state_read(&state, folder, *name) && S_ISDIR(state.mode))
            search(rewind, &(struct spot){folder, *name, path});
        struct version *version =
            S_ISREG(state.mode) ? map_get(&rewind->shared, identity(rewind, &state)) : NULL;
        if (version && !has_lasting_survivor(rewind, version) &&
            state_is_like(&version->newest, &state))
            note_survivor(version, arena_strdup(rewind->arena, path), &state);
    }
    arena_free(&arena);
}

bool version_lacks_survivor(const struct version *version)
{
    return version->record && !version->survivor && version->newest.links > 1 &&
           !state_is_like(&version->state, &version->newest);
}

void rewind_find_survivors(struct rewind *rewind)
{
    VEC_EACH (version, &rewind->all_shared)
        if ((*version)->record && !has_lasting_survivor(rewind, *version) &&
            (*version)->newest.links > 1) {
            search(rewind, &(struct spot){rewind->workspace->root, "", "/"});
            return;
        }
}
