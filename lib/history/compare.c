/*
 * Two models of the workspace are compared. In one, all that came after the chosen parts is taken
 * back, and in the other those parts too.
 */
#include "lib/history/compare.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TEXT_LIMIT = 16 << 20
};

/* Their files are counted and not shown. `git apply` would refuse a path through .git. */
static const char *const bulk_folders[] = {".git", "node_modules",  "bower_components", ".venv",
                                           "venv", "site-packages", "__pycache__",      ".tox"};

struct comparison {
    struct query *query;
    struct rewind before, after;
};

static bool is_bulk(const struct query *query, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(bulk_folders); i++)
        if (!strcmp(path_name(path), bulk_folders[i]))
            return !query_reaches_below(query, path);
    return false;
}

static int open_live(struct query *query, struct arena *arena, const char *path, const char **link)
{
    struct spot spot = workspace_find(query->history->workspace, arena, path);
    AUTO_CLOSE int folder = spot.folder;

    *link = spot_read_link(arena, &spot);
    return spot_open(query->history->workspace, &spot, O_RDONLY, false);
}

/* Returns why it cannot be read, or NULL. */
static const char *read_side(struct query *query, struct arena *arena,
                             const struct version *version, struct file_side *side)
{
    const char *reason = NULL;
    const struct record *record = version->content;
    struct file_state state;

    if (record && S_ISLNK(side->mode)) {
        side->text = record->text;
        return query_find_loss(query, record);
    }
    AUTO_CLOSE int file = record ? query_open_content(query, record, &reason)
                                 : open_live(query, arena, version->live, &side->text);
    if (side->text || reason)
        return reason;
    if (file < 0 || !state_read(&state, file, ""))
        return arena_printf(arena, "it cannot be read: %m");
    side->size = state.size;
    if (state.size > TEXT_LIMIT)
        return NULL;
    char *text = arena_alloc(arena, (size_t)state.size + 1);
    if (read(file, text, (size_t)state.size) == state.size && strlen(text) == (size_t)state.size)
        side->text = text;
    return NULL;
}

static const struct version *file_of(const struct node *node)
{
    return node_type(node) == S_IFREG || node_type(node) == S_IFLNK ? node->version : NULL;
}

static bool has_same_content(const struct version *one, const struct version *other)
{
    return one && other && one->content == other->content &&
           (one->content || !strcmp(one->live, other->live));
}

static void compare_file(struct query *query, const char *path, const char *bulk,
                         const struct version *before, const struct version *after)
{
    struct history_item item = {ITEM_FILE, path + 1, .text = bulk ? bulk + 1 : ""};
    const struct version *versions[] = {before, after};
    struct file_side *sides[] = {&item.before, &item.after};
    struct arena arena = {0};
    const char *reason = NULL;

    if (has_same_content(before, after) ? before->state.mode == after->state.mode
                                        : !before && !after)
        return;
    for (int i = 0; i < 2; i++) {
        if (!versions[i])
            continue;
        *sides[i] = (struct file_side){versions[i]->state.mode, versions[i]->state.size, NULL};
        if (has_same_content(before, after))
            sides[i]->text = "";
        else if (!bulk && !reason)
            reason = read_side(query, &arena, versions[i], sides[i]);
    }
    if (reason)
        query_leave(query, path, reason);
    else
        query_tell(query, item);
    arena_free(&arena);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void compare_tree(struct comparison *comparison, const char *path, const char *bulk,
                         struct node *before, struct node *after)
{
    struct query *query = comparison->query;
    bool is_covered = query_covers(query, path);
    string_list names = {0};

    if (!query_shows(query, path) || !(is_covered || query_reaches_below(query, path)))
        return;
    if (is_covered)
        compare_file(query, path, bulk, file_of(before), file_of(after));
    if (node_type(before) != S_IFDIR && node_type(after) != S_IFDIR)
        return;
    if (!(before->live && after->live && !strcmp(before->live, after->live)) &&
        !(rewind_list(&comparison->before, before) && rewind_list(&comparison->after, after)))
        query_leave(query, path, "it cannot be listed");
    VEC_EACH (name, &before->names)
        VEC_PUSH(&query->arena, &names, *name);
    VEC_EACH (name, &after->names)
        if (!map_get(&before->children, *name))
            VEC_PUSH(&query->arena, &names, *name);
    if (names.count)
        qsort(names.items, names.count, sizeof(*names.items), by_name);
    if (!bulk && is_bulk(query, path))
        bulk = path;
    VEC_EACH (name, &names)
        compare_tree(comparison, path_join(&query->arena, path, *name), bulk,
                     rewind_child(&comparison->before, before, *name),
                     rewind_child(&comparison->after, after, *name));
}

void compare_chosen(struct query *query)
{
    const struct rewind start = query_model(query);
    struct comparison comparison = {query, start, start};
    record_list chosen = query_changes(query, &query->chosen);
    record_list all = query_changes(query, &query->involved);
    record_list later = {0};

    if (!chosen.count)
        return;
    VEC_EACH (record, &all)
        if ((*record)->head.time > chosen.items[chosen.count - 1]->head.time)
            VEC_PUSH(&query->arena, &later, *record);
    rewind_start(&comparison.after, &(part_list){0});
    rewind_take_back(&comparison.after, &later, true);
    rewind_start(&comparison.before, &(part_list){0});
    rewind_take_back(&comparison.before, &later, true);
    rewind_take_back(&comparison.before, &chosen, true);
    compare_tree(&comparison, "/", NULL, &comparison.before.root, &comparison.after.root);

    /* What a step wrote is not kept until it is replaced, and the host may have done that. */
    struct rewind check = start;
    rewind_start(&check, &query->involved);
    rewind_take_back(&check, &later, true);
    rewind_take_back(&check, &chosen, false);
    VEC_EACH (conflict, &check.conflicts)
        if ((*conflict)->has_changed && query_covers(query, (*conflict)->path))
            query_leave(query, (*conflict)->path,
                        "it has changed since, and is shown with that change");
}
