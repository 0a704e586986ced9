/* Proves the searches for patterns: watches each searched folder, and searches only what is new. */
#include "lib/fs/proof_parts.h"

#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    SEARCH_EVENTS = IN_CREATE | IN_MOVED_TO | IN_ATTRIB | IN_ONLYDIR
};

static void poll_folder(struct proof *proof, const char *path)
{
    struct polled folder = polled_now(arena_strdup(&proof->arena, path), 0);
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    proof->searches_anew |=
        folder.cause ? folder.cause == ENAMETOOLONG : stamp_is_racy(&folder.info, &now);
    VEC_PUSH(&proof->arena, &proof->polled_folders, folder);
    proof->size++;
}

/* Called by a search just before it lists a folder. */
static void watch_searched(void *owner, const struct stop *stop)
{
    struct proof *proof = owner;
    const char *path = stop->listing->path;

    if (stop->is_link) {
        struct arena scratch = {0};
        proof_walk(proof, &scratch, path, NULL);
        arena_free(&scratch);
    }
    int watch = proof_add_watch(proof, path, SEARCH_EVENTS);
    if (watch < 0) {
        if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
            poll_folder(proof, path);
        return;
    }
    for (struct interest *known = interests_in(proof, watch, ANY_NAME); known; known = known->next)
        if (known->searched && !strcmp(known->searched, path))
            return;
    interests_add(proof, watch, ANY_NAME,
                  (struct interest){.searched = arena_strdup(&proof->arena, path)});
}

static void walk_each(struct proof *proof, struct arena *scratch, const string_list *paths)
{
    VEC_EACH (path, paths)
        proof_walk(proof, scratch, *path, NULL);
}

/* A search is told only of new names. All else that it rests on is walked, and then checked. */
static void walk_pattern(struct proof *proof, const struct item *item, struct listings *listings)
{
    struct arena *arena = &proof->arena;
    struct glob_result result;
    struct error ignored; /* the answer has it */
    /* Events are held against the shapes until the proof ends, when the recorder may be gone. */
    const char *base = arena_strdup(arena, item->look->path);
    const char *pattern = arena_strdup(arena, item->look->pattern);

    if (item->look->flags)
        glob_prepare_find(&result, arena, base, pattern, item->look->flags);
    else if (glob_prepare(&result, arena, base, pattern, &ignored))
        proof_walk(proof, arena, result.literal, NULL);
    VEC_EACH (shape, &result.shapes) {
        proof_walk(proof, arena, shape->base, NULL);
        VEC_PUSH(arena, &proof->shapes, *shape);
    }
    proof_compare(proof, item->look, look_again(item->look, arena, listings, &result));
    walk_each(proof, arena, &result.matches);
    walk_each(proof, arena, &result.unlisted);
    VEC_EACH (path, &result.matches)
        proof->broken |= polled_now(*path, AT_SYMLINK_NOFOLLOW).cause == ENOENT;
}

void proof_search_all(struct proof *proof, bool is_first)
{
    struct listings listings = {.before_reading = watch_searched, .owner = proof};
    struct glob_result result;

    proof->polled_folders.count = 0;
    proof->searches_anew = false;
    VEC_EACH (item, &proof->patterns) {
        const struct look *look = (*item)->look;
        if (is_first)
            walk_pattern(proof, *item, &listings);
        else
            proof_compare(proof, look, look_again(look, &listings.arena, &listings, &result));
    }
    arena_free(&listings.arena);
}

void proof_search_event(struct proof *proof, const char *folder, const struct inotify_event *event)
{
    struct listings listings = {.before_reading = watch_searched, .owner = proof};
    const char *path = path_join(&listings.arena, folder, event->len ? event->name : "");
    bool is_folder = event->mask & IN_ISDIR;

    if (event->len && (event->mask & (IN_CREATE | IN_MOVED_TO))) {
        VEC_EACH (shape, &proof->shapes)
            proof->broken = proof->broken || glob_may_gain(shape, &listings, path, is_folder);
    } else if (is_folder && (event->mask & IN_ATTRIB)) {
        /* A folder that has been closed is denied whole. One that was closed is polled. */
        proof->broken |= faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) < 0 && errno != ENOENT;
    }
    arena_free(&listings.arena);
}
