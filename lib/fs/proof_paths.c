/* Proves the looks at single paths: watches the way to each, and makes the look again. */
#include "lib/fs/proof_parts.h"

#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    NAME_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_ONLYDIR,
    SIZE_EVENTS = NAME_EVENTS | IN_CLOSE_WRITE,
    FILE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB,

    LINK_LIMIT = 40, /* the kernel's */
};

static int watch_of(struct proof *proof, struct way *folder)
{
    if (!folder->watch && (folder->watch = proof_add_watch(proof, folder->path, NAME_EVENTS)) >= 0)
        interests_add(proof, folder->watch, ITSELF, (struct interest){0});
    return folder->watch;
}

/* Has a change to this entry of a folder end the proof. */
static void depend_on(struct proof *proof, int watch, struct polled entry)
{
    if (watch >= 0) {
        interests_add(proof, watch, path_name(entry.path), (struct interest){0});
        return;
    }
    entry.path = arena_strdup(&proof->arena, entry.path);
    VEC_PUSH(&proof->arena, &proof->polled_ways, entry);
    proof->size++;
}

static struct way *add_way(struct proof *proof, const char *path, bool is_link)
{
    struct way *way = arena_alloc(&proof->arena, sizeof(*way));
    char target[PATH_MAX];

    way->path = arena_strdup(&proof->arena, path);
    if (is_link) {
        ssize_t length = readlink(path, target, sizeof(target));
        proof->broken |= length <= 0;
        way->target = length > 0 ? arena_strndup(&proof->arena, target, (size_t)length) : ".";
    }
    map_put(&proof->ways, &proof->arena, way->path, way);
    return way;
}

static void poll_item(struct proof *proof, struct item *item)
{
    if (!item->polled)
        VEC_PUSH(&proof->arena, &proof->polled, item);
    item->polled = true;
}

static void end_walk(struct proof *proof, int watch, struct polled entry, struct item *item)
{
    const char *name = path_name(entry.path);

    if (!item)
        depend_on(proof, watch, entry);
    else if (watch < 0)
        poll_item(proof, item);
    else if (!item->end_key || strcmp(item->end_key, interest_key(watch, name).text) != 0)
        item->end_key = interests_add(proof, watch, name, (struct interest){.item = item});
}

void proof_walk(struct proof *proof, struct arena *scratch, const char *path, struct item *item)
{
    struct way *root = map_get(&proof->ways, "/") ?: add_way(proof, "/", false);
    struct way *folder = root;
    const char *rest = path;
    int links = 0;

    for (const char *name; links <= LINK_LIMIT && (name = resolve_next_name(scratch, &rest));) {
        const char *next = strcmp(name, "..") ? path_join(scratch, folder->path, name)
                                              : path_parent(scratch, folder->path);
        struct way *way = map_get(&proof->ways, next);
        if (!way) {
            int watch = watch_of(proof, folder);
            struct polled entry = polled_now(next, AT_SYMLINK_NOFOLLOW);
            bool is_link = S_ISLNK(entry.info.st_mode);
            if (!is_link && (!S_ISDIR(entry.info.st_mode) || !*rest)) {
                end_walk(proof, watch, entry, item);
                return;
            }
            depend_on(proof, watch, entry);
            way = add_way(proof, next, is_link);
        }
        if (!way->target) {
            folder = way;
            continue;
        }
        links++;
        rest = *rest ? arena_printf(scratch, "%s%s", way->target, rest) : way->target;
        folder = way->target[0] == '/' ? root : folder;
    }
}

/* The files that a folder's sizes are compared with can change too. */
static void watch_others(struct proof *proof, struct arena *scratch, struct item *item)
{
    char *rest = arena_strdup(scratch, item->look->pattern);
    struct map folders = {0};

    map_add(&folders, scratch, item->look->path);
    for (const char *path; (path = strsep(&rest, "\n"));) {
        const char *folder = path[0] == '/' ? path_parent(scratch, path) : NULL;
        if (!folder || !map_add(&folders, scratch, folder))
            continue;
        proof_walk(proof, scratch, folder, NULL);
        int watch = proof_add_watch(proof, folder, SIZE_EVENTS);
        if (watch >= 0)
            interests_add(proof, watch, ANY_NAME, (struct interest){.item = item});
        else
            poll_item(proof, item);
    }
}

/* A file is watched by itself, since it may be written by another of its names. */
static void watch_content(struct proof *proof, struct item *item)
{
    const struct look *look = item->look;
    uint32_t events = look->kind == LOOK_LIST                   ? NAME_EVENTS
                      : look->kind == LOOK_SIZES                ? SIZE_EVENTS
                      : look->kind == LOOK_STAMP && look->flags ? FILE_EVENTS
                                                                : 0;

    if (!events)
        return;
    int watch = proof_add_watch(proof, look->path, events);
    if (watch >= 0 && watch != item->own_watch)
        interests_add(proof, watch, ANY_NAME, (struct interest){.item = item});
    else if (watch < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        poll_item(proof, item);
    item->own_watch = watch;
}

void proof_compare(struct proof *proof, const struct look *look, const char *answer)
{
    proof->broken |= strcmp(answer, look->answer) != 0;
}

void proof_repeat(struct proof *proof, const struct item *item, struct arena *scratch)
{
    struct listings listings = {0};

    proof_compare(proof, item->look, look_again(item->look, scratch, &listings, NULL));
    arena_free(&listings.arena);
}

void proof_enqueue(struct proof *proof, struct item *item)
{
    if (!item->queued)
        VEC_PUSH(&proof->arena, &proof->queue, item);
    item->queued = true;
}

void proof_repeat_queued(struct proof *proof)
{
    while (proof->queue.count && !proof->broken) {
        struct item *item = proof->queue.items[--proof->queue.count];
        struct arena scratch = {0};
        item->queued = false;
        proof_walk(proof, &scratch, item->look->path, item);
        if (item->look->kind == LOOK_SIZES && !item->own_watch)
            watch_others(proof, &scratch, item);
        watch_content(proof, item);
        proof_repeat(proof, item, &scratch);
        arena_free(&scratch);
    }
}
