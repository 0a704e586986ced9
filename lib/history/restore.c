/*
 * Makes the workspace like the model that rewind.c has worked out.
 *
 * First all that is to be renamed is set aside, under names of its own at the top of the workspace.
 * After that no entry is needed from a place where another must go, and one walk from the top down
 * puts each node in its place: by a rename, from the history, or as a copy if the old name is not
 * among the chosen paths. Each folder is reached through its parent's descriptor, so no link can
 * lead the walk astray.
 */
#include "lib/history/restore.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/history/objects.h"
#include "lib/history/protection.h"
#include "lib/history/repair.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define ASIDE_PREFIX "/.sbxsh-undo-"

enum {
    ID_DIGITS = 12,
    PROGRESS_EVERY = 256,
};

struct restore {
    struct query *query;
    struct arena *arena;
    const struct workspace *workspace;
    const char *id;
    struct repair repair;
    struct rewind rewind;
    struct map moved; /* from a live path of the model to where that entry has gone */
    size_t visited;
    size_t total;
    size_t failures;
};

static void report(struct restore *restore, const char *path, const char *reason)
{
    if (reason)
        query_leave(restore->query, path, reason);
    restore->failures += reason != NULL;
}

static const char *locate(void *owner, const char *live)
{
    struct restore *restore = owner;
    for (const char *above = live; restore->moved.count && above[1];
         above = path_parent(restore->arena, above)) {
        const char *now = map_get(&restore->moved, above);
        if (now)
            return arena_printf(restore->arena, "%s%s", now, live + strlen(above));
    }
    return live;
}

static void unlock(void *owner, const char *path)
{
    struct restore *restore = owner;
    struct spot spot = workspace_find(restore->workspace, restore->arena, path);

    repair_unlock(&restore->repair, &spot);
    io_close(&spot.folder);
}

/* For rewind.c, whose paths are those from before anything was moved. */
static void unlock_live(void *owner, const char *live)
{
    unlock(owner, locate(owner, live));
}

static const char *move(struct restore *restore, const char *live, const struct spot *to)
{
    struct spot from = workspace_find(restore->workspace, restore->arena, locate(restore, live));
    AUTO_CLOSE int folder = from.folder;

    repair_unlock(&restore->repair, &from);
    const char *reason = repair_move(&restore->repair, &from, to);
    if (!reason)
        map_put(&restore->moved, restore->arena, live, to->path);
    return reason;
}

static bool is_path_of(const char *path, const char *folder, const char *name)
{
    return path_within(path, folder) && !strcmp(path_below(path, folder), name);
}

static bool is_displaced(const struct node *node, const struct node *folder, const char *name)
{
    return node->live && !(folder->live && is_path_of(node->live, folder->live, name));
}

static bool is_aside(const char *path)
{
    return path && text_starts_with(path, ASIDE_PREFIX);
}

/* Collects the latest path and then the place of each entry that has been renamed. */
static void find_renames(struct restore *restore, const struct node *folder, const char *path,
                         string_list *renames)
{
    VEC_EACH (name, &folder->names) {
        const struct node *node = map_get(&folder->children, *name);
        const char *below = path_join(restore->arena, path, *name);
        if (node->version && !is_path_of(node->latest, folder->latest, *name)) {
            VEC_PUSH(restore->arena, renames, node->latest);
            VEC_PUSH(restore->arena, renames, below);
        }
        find_renames(restore, node, below, renames);
    }
}

static void cover(struct restore *restore, const char *path, string_list *paths)
{
    if (query_covers(restore->query, path) || !rewind_find(&restore->rewind, path)->version)
        return;
    query_add_path(restore->query, path);
    VEC_PUSH(restore->arena, paths, path);
}

/* What came to a chosen path by a rename must not just go, so its old name is chosen too. */
static void cover_old_names(struct restore *restore)
{
    string_list paths = string_list_copy(restore->arena, &restore->query->request.paths);
    string_list renames = {0};

    if (paths.count)
        find_renames(restore, &restore->rewind.root, "/", &renames);
    for (size_t count = 0; count < paths.count;) {
        count = paths.count;
        for (size_t i = 0; i + 1 < renames.count; i += 2) {
            const char *live = renames.items[i];
            const char *old = renames.items[i + 1];
            if (is_aside(live))
                query_add_path(restore->query, live);
            if (query_covers(restore->query, live))
                cover(restore, old, &paths);
            else if (query_reaches_below(restore->query, live))
                for (size_t at = 0; at < count; at++)
                    if (path_within(paths.items[at], live))
                        cover(restore,
                              path_join(restore->arena, old, path_below(paths.items[at], live)),
                              &paths);
        }
    }
}

/*
 * Collects the live paths of what is to be renamed. Returns whether anything here has changed.
 * `stays_behind` if the folder is elsewhere now, and will not be renamed as a whole.
 */
static bool survey(struct restore *restore, struct node *folder, const char *path,
                   bool stays_behind, string_list *displaced)
{
    VEC_EACH (name, &folder->names) {
        struct node *node = map_get(&folder->children, *name);
        const char *below = path_join(restore->arena, path, *name);
        bool is_elsewhere = node->live && (stays_behind || is_displaced(node, folder, *name));
        bool moves = is_elsewhere && query_covers(restore->query, below) &&
                     query_covers(restore->query, node->live);
        if (moves)
            VEC_PUSH(restore->arena, displaced, node->live);
        folder->changed |= survey(restore, node, below, is_elsewhere && !moves, displaced);
    }
    restore->total += folder->changed;
    return folder->changed;
}

static int deepest_first(const void *left, const void *right)
{
    return path_compare(*(const char *const *)right, *(const char *const *)left);
}

/* False if one cannot be, since the walk could then remove it. */
static bool set_aside(struct restore *restore, string_list *displaced)
{
    if (displaced->count)
        qsort(displaced->items, displaced->count, sizeof(*displaced->items), deepest_first);
    VEC_EACH (live, displaced) {
        const char *path = arena_printf(restore->arena, ASIDE_PREFIX "%s-%td", restore->id,
                                        live - displaced->items);
        unlock(restore, "/");
        unlock(restore, path_parent(restore->arena, *live));
        const char *reason =
            move(restore, *live, &(struct spot){restore->workspace->root, path + 1, path});
        report(restore, *live, reason);
        if (reason)
            return false;
    }
    return true;
}

/* NULL if there are none to put back. */
static const char *attributes_of(struct restore *restore, const struct version *version,
                                 const char *path)
{
    const struct record *record = version ? version->attributes : NULL;
    const char *bar = record ? query_find_bar(restore->query, record) : NULL;

    /* Most folders have none, and then nothing is lost. */
    if (bar && strcmp(record->text, "0") != 0)
        report(restore, path, bar);
    return record && !bar ? record->text : NULL;
}

/* Says where the version comes from, and with `opens`, opens its content. */
static const char *fetch(struct restore *restore, const struct version *version, bool opens,
                         struct replacement *replacement)
{
    const struct record *record = version->content;
    const uint32_t mode = version->state.mode;
    const char *reason = NULL;

    *replacement = (struct replacement){version->state, -1, .origin = ""};
    if (record) {
        replacement->text = record->text;
        replacement->is_kept = true;
        replacement->origin = record->path;
        replacement->protection = record->head.protection;
        if (S_ISREG(mode) && opens)
            replacement->content = query_open_content(restore->query, record, &reason);
        return reason ?: S_ISLNK(mode) ? query_find_loss(restore->query, record) : NULL;
    }
    if (!version->live)
        return NULL;
    struct spot spot =
        workspace_find(restore->workspace, restore->arena, locate(restore, version->live));
    AUTO_CLOSE int folder = spot.folder;
    if (!query_shows(restore->query, spot.path) ||
        (opens && query_is_hidden(restore->query, version->live)))
        return "it has been moved to a name that is hidden";
    if ((S_ISLNK(mode) && !(replacement->text = spot_read_link(restore->arena, &spot))) ||
        (S_ISREG(mode) && opens &&
         (replacement->content = spot_open(restore->workspace, &spot, O_RDONLY, true)) < 0))
        return arena_printf(restore->arena, "cannot read %s: %m", spot.path + 1);
    replacement->origin = spot.path;
    replacement->protection =
        protection_of(restore->arena, restore->query->history->plan,
                      workspace_real_path(restore->workspace, restore->arena, spot.path), mode,
                      replacement->text);
    return NULL;
}

/* The spot of a name that still leads to a file with several; else its folder is -1. */
static struct spot find_survivor(struct restore *restore, const struct version *version)
{
    struct file_state state;
    struct spot spot = {.folder = -1};

    if (version->is_shared && version->survivor)
        spot =
            workspace_find(restore->workspace, restore->arena, locate(restore, version->survivor));
    if (spot.folder >= 0 && (!state_read(&state, spot.folder, spot.name) ||
                             !state_is_of_file(&state, &version->surviving)))
        io_close(&spot.folder);
    return spot;
}

/* `is_there` if the entry at the spot is the file itself. */
static const char *write_file(struct restore *restore, const struct version *version,
                              const struct spot *spot, bool is_there)
{
    struct repair *repair = &restore->repair;
    struct replacement replacement;
    bool only_adjusts = is_there && !version->content;
    const char *reason = fetch(restore, version, !only_adjusts, &replacement);
    AUTO_CLOSE int content = replacement.content;

    if (reason || (reason = repair_check(repair, spot, &replacement)))
        return reason;
    if (!only_adjusts)
        reason = (is_there ? repair_overwrite : repair_put)(repair, spot, &replacement);
    if (reason || !(only_adjusts || version->attributes))
        return reason;
    repair->count +=
        only_adjusts && (version->attributes || !state_is_like(&version->state, &version->newest));
    return repair_adjust(repair, spot, &version->state,
                         attributes_of(restore, version, spot->path));
}

/* A file with several names is written in place, since the model may not know them all. */
static void write_shared(struct restore *restore)
{
    rewind_find_survivors(&restore->rewind);
    VEC_EACH (each, &restore->rewind.all_shared) {
        struct version *version = *each;
        const struct record *record = version->record;
        if (!record || !query_covers(restore->query, record->path))
            continue;
        struct spot spot = find_survivor(restore, version);
        if (spot.folder >= 0)
            report(restore, spot.path, write_file(restore, version, &spot, true));
        else if (version_lacks_survivor(version))
            report(restore, record->path,
                   "it comes back as a copy; its other hard links stay changed");
        io_close(&spot.folder);
    }
}

static const char *place_file(struct restore *restore, struct version *version,
                              const struct spot *spot, bool is_there)
{
    if (!version->is_shared)
        return write_file(restore, version, spot, is_there);
    if (is_there)
        return NULL;
    struct spot other = find_survivor(restore, version);
    struct version kept = *version;
    if (other.folder < 0 && version->placed)
        other = workspace_find(restore->workspace, restore->arena, version->placed);
    AUTO_CLOSE int folder = other.folder;
    /* The name was removed and then linked again, perhaps by an undo that was killed. */
    if (folder >= 0 && !strcmp(other.path, spot->path)) {
        version->placed = spot->path;
        return NULL;
    }
    /* A link would show commands all that is written under the hidden name. */
    bool is_hidden = folder >= 0 && query_is_hidden(restore->query, other.path) &&
                     !query_is_hidden(restore->query, spot->path);
    if ((folder < 0 || is_hidden) && !kept.content)
        kept.content = kept.spare;
    const char *reason = folder >= 0 && !is_hidden && !repair_link(&restore->repair, &other, spot)
                             ? NULL
                             : write_file(restore, &kept, spot, false);
    if (reason)
        return reason;
    version->placed = spot->path;
    if (is_hidden)
        query_tell(restore->query,
                   (struct history_item){
                       ITEM_WARNING,
                       .text = arena_printf(restore->arena,
                                            "%s comes back as a copy, as its other name is hidden",
                                            spot->path + 1)});
    return NULL;
}

static void place(struct restore *restore, struct node *node, const struct spot *spot,
                  bool is_there);

/* These make a folder count as a repository, or as a work tree, whose files then have rules. */
static bool comes_last(const char *name)
{
    return !strcmp(name, "HEAD") || !strcmp(name, ".git");
}

static void place_children(struct restore *restore, struct node *node, const struct spot *spot,
                           bool is_there)
{
    AUTO_CLOSE int folder = openat(spot->folder, spot->name[0] ? spot->name : ".",
                                   O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    string_list present = {0};

    if (!is_there && !rewind_list(&restore->rewind, node))
        report(restore, spot->path, "the folder that it comes from cannot be listed");
    /* Another folder is in the node's place, and what that holds must go. */
    if (!is_there && spot_list(&present, restore->arena, spot))
        VEC_EACH (name, &present)
            rewind_child(&restore->rewind, node, *name);
    for (int is_last = 0; is_last <= 1; is_last++)
        VEC_EACH (name, &node->names) {
            struct node *child = map_get(&node->children, *name);
            if (comes_last(*name) == is_last && (child->changed || !is_there))
                place(restore, child,
                      &(struct spot){folder, *name, path_join(restore->arena, spot->path, *name)},
                      is_there && child->live && !is_displaced(child, node, *name));
        }
}

/* Unless `is_covered`, it is only on the way to a chosen path, and nothing is replaced for it. */
static const char *place_folder(struct restore *restore, struct node *node, const struct spot *spot,
                                bool is_there, bool is_covered)
{
    struct repair *repair = &restore->repair;
    struct file_state wanted = node->version ? node->version->state : (struct file_state){0};
    bool is_rewound = node->version && node->version->record;
    bool sets_time = is_rewound && node->version->sets_time;
    struct file_state now;
    struct replacement replacement;

    if (!state_read(&now, spot->folder, spot->name))
        return arena_printf(restore->arena, "%m");
    if (!S_ISDIR(now.mode)) {
        if (!S_ISDIR(wanted.mode))
            return NULL;
        if (now.mode && !is_covered)
            return "it is no folder now";
        const char *reason = fetch(restore, node->version, false, &replacement)
                                 ?: repair_check(repair, spot, &replacement)
                                        ?: repair_put(repair, spot, &replacement);
        if (reason)
            return reason;
        is_there = false;
    } else if (!is_covered && (!is_there || is_rewound)) {
        wanted = now;
        is_rewound = sets_time = false;
    } else if (is_rewound) {
        repair->count +=
            wanted.mode != now.mode || (is_there && (sets_time || node->version->attributes));
    }
    repair_unlock(repair, spot);
    place_children(restore, node, spot, is_there);
    wanted.modified = sets_time ? wanted.modified : SAME_TIME;
    return repair_adjust(repair, spot, &wanted,
                         is_rewound ? attributes_of(restore, node->version, spot->path) : NULL);
}

static void place(struct restore *restore, struct node *node, const struct spot *spot,
                  bool is_there)
{
    const char *aside = node->live ? map_get(&restore->moved, node->live) : NULL;
    size_t failures = restore->failures;

    if (++restore->visited % PROGRESS_EVERY == 0)
        query_tell(restore->query, (struct history_item){ITEM_PROGRESS, .count = restore->visited,
                                                         .total = restore->total});
    if (node->is_unknown)
        return;
    if (!query_covers(restore->query, spot->path)) {
        if (query_reaches_below(restore->query, spot->path))
            report(restore, spot->path, place_folder(restore, node, spot, is_there, false));
        return;
    }
    /* The rules may refuse to rename a repository as a whole, and yet allow each of its files. */
    if (is_aside(aside)) {
        size_t count = restore->repair.count;
        is_there = !repair_remove(&restore->repair, spot) && !move(restore, node->live, spot);
        restore->repair.count += is_there && count == restore->repair.count;
    }
    if (node_type(node) == S_IFDIR)
        report(restore, spot->path, place_folder(restore, node, spot, is_there, true));
    else if (!node->version)
        report(restore, spot->path, repair_remove(&restore->repair, spot));
    else if (!is_there || node->version->record)
        report(restore, spot->path, place_file(restore, node->version, spot, is_there));
    if (is_aside(aside) && !is_there && failures == restore->failures &&
        !repair_remove(&restore->repair,
                       &(struct spot){restore->workspace->root, aside + 1, aside}))
        map_put(&restore->moved, restore->arena, node->live, spot->path);
}

/* Returns what has found no place to where it was, if that is still free. */
static void put_back_rest(struct restore *restore, const string_list *displaced)
{
    for (size_t i = displaced->count; i--;) {
        const char *live = displaced->items[i];
        const char *aside = map_get(&restore->moved, live);
        if (!is_aside(aside))
            continue;
        struct spot spot = workspace_find(restore->workspace, restore->arena, live);
        if (move(restore, live, &spot))
            report(restore, live, arena_printf(restore->arena, "it is now %s", aside + 1));
        io_close(&spot.folder);
    }
}

static const char *describe(struct restore *restore)
{
    const struct history_request *request = &restore->query->request;
    const char *text = arena_printf(restore->arena, "sbxctl undo %s%s", request->step ?: "--since",
                                    request->force ? " --force" : "");

    for (size_t i = 0; i < request->paths.count && i < 8; i++)
        text = arena_printf(restore->arena, "%s .%s", text, request->paths.items[i]);
    return text;
}

static bool begin(struct restore *restore)
{
    struct query *query = restore->query;
    struct writer *writer = &restore->repair.writer;
    struct codec codec = {.arena = restore->arena};

    *writer = (struct writer){
        .store = query->history->store, .workspace = restore->workspace, .overdraws = true};
    restore->repair.began = time_of_day();
    history_request_transfer(&codec, &query->request);
    if (writer_start(writer, restore->id, describe(restore),
                     (struct journal_head){.hiding = query->history->plan->history.hiding})) {
        if (writer_keep(writer, &(struct keeping){RECORD_UNDO, .text = codec_finish(&codec)}))
            return true;
        writer_finish(writer);
    }
    return error_set(query->err, "nothing is undone, as the undo cannot be recorded: %m; make room "
                                 "on the disk that holds the home");
}

bool restore_chosen(struct query *query)
{
    struct restore restore = {query, &query->arena, query->history->workspace,
                              text_draw(&query->arena, ID_DIGITS), .repair.query = query};
    struct rewind *rewind = restore.repair.rewind = &restore.rewind;
    record_list records = query_changes(query, &query->chosen);
    string_list displaced = {0};

    if (!begin(&restore))
        return false;
    records = objects_spare(query, &records);
    *rewind = query_model(query);
    rewind->unlock = unlock_live;
    rewind->locate = locate;
    rewind->owner = &restore;
    rewind_start(rewind, &query->involved);
    rewind_take_back(rewind, &records, query->request.force);
    cover_old_names(&restore);
    VEC_EACH (conflict, &rewind->conflicts)
        if ((*conflict)->reason && query_covers(query, (*conflict)->path))
            report(&restore, (*conflict)->path, (*conflict)->reason);
    survey(&restore, &rewind->root, "/", false, &displaced);
    write_shared(&restore);
    if (set_aside(&restore, &displaced))
        place(&restore, &rewind->root, &(struct spot){restore.workspace->root, "", "/"}, true);
    else
        query_tell(query,
                   (struct history_item){ITEM_WARNING,
                                         .text = "so nothing is undone; name the paths to undo"});
    put_back_rest(&restore, &displaced);
    writer_keep(&restore.repair.writer, &(struct keeping){.kind = RECORD_DONE});
    writer_finish(&restore.repair.writer);
    query_tell(query, (struct history_item){ITEM_UNDONE, restore.id, query->title,
                                            .count = restore.repair.count});
    return true;
}
