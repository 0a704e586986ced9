#include "lib/history/objects.h"

#include "lib/base/path.h"
#include "lib/base/text.h"

#include <string.h>
#include <sys/stat.h>

/* The entries of a git directory that lead to objects. */
static const char *const roots[] = {"HEAD",        "index",    "logs",     "refs",
                                    "packed-refs", "reftable", "worktrees"};

struct sparing {
    struct query *query;
    const record_list *records;
    struct rewind undone; /* the workspace as it would be with all of them taken back */
    struct map asked;     /* git directories */
    struct map moved_on;  /* some of those */
};

/* The git directory of an object, a pack or a folder of those; else NULL. */
static const char *repository_of(struct arena *arena, const char *path)
{
    const char *git = strstr(path, ".git/");
    const char *objects = git ? strstr(git, "/objects/") : NULL;

    return objects && !text_starts_with(objects, "/objects/info")
               ? arena_strndup(arena, path, (size_t)(objects - path))
               : NULL;
}

static bool has_newer_file(struct rewind *rewind, struct node *node, int64_t time)
{
    if (node_type(node) != S_IFDIR)
        return node->version && node->version->state.modified >= time;
    rewind_list(rewind, node);
    VEC_EACH (name, &node->names)
        if (has_newer_file(rewind, rewind_child(rewind, node, *name), time))
            return true;
    return false;
}

/* Whether the undo leaves a root that was written after `time`, that of the first new object. */
static bool has_moved_on(struct sparing *sparing, const char *repository, int64_t time)
{
    struct query *query = sparing->query;
    struct rewind *undone = &sparing->undone;

    if (!sparing->asked.count) {
        rewind_start(undone, &query->involved);
        rewind_take_back(undone, sparing->records, query->request.force);
    }
    if (!map_add(&sparing->asked, &query->arena, repository))
        return map_get(&sparing->moved_on, repository);
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        struct node *root = rewind_child(undone, rewind_find(undone, repository), roots[i]);
        if (!has_newer_file(undone, root, time))
            continue;
        const char *text =
            arena_printf(&query->arena, "the new objects in %s stay, as later work may need them",
                         repository + 1);
        if (query_shows(query, repository) && query_covers(query, repository))
            query_tell(query, (struct history_item){ITEM_WARNING, .text = text});
        return map_add(&sparing->moved_on, &query->arena, repository);
    }
    return false;
}

record_list objects_spare(struct query *query, const record_list *records)
{
    struct arena *arena = &query->arena;
    struct sparing sparing = {query, records, .undone = query_model(query)};
    struct map seen = {0};
    struct map spared = {0};
    record_list rest = {0};

    VEC_EACH (each, records) {
        const struct record *record = *each;
        const char *repository = repository_of(arena, record->path);
        bool moves = record->head.kind == RECORD_MOVE;
        bool is_fresh = !moves || map_get(&spared, record->text);
        if (repository && map_add(&seen, arena, record->path) &&
            (moves ? is_fresh : !record->head.state.mode) &&
            has_moved_on(&sparing, repository, record->head.time))
            map_add(&spared, arena, record->path);
        if (!is_fresh || !map_get(&spared, record->path))
            VEC_PUSH(arena, &rest, record);
    }
    return rest;
}
