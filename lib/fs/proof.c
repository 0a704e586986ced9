/*
 * What a path leads to depends only on the names along it. So for each look the proof walks the
 * path, watches each folder on it with inotify, and files an interest under that watch and the
 * name. The folders and links that a walk passes through are its "ways", and an event for one ends
 * the proof. An event for the name at which a walk ends only has that look made again. Events for
 * other names find no interest, and cost a hash lookup.
 *
 * A pattern's search watches each folder that it lists. A new name there is held against the
 * pattern, and only a new folder is searched, so a busy tree is never searched whole again.
 *
 * Each watch is set before the look that it vouches for is repeated, so no change falls between.
 * Where inotify cannot serve, as on NFS or once it is used up, the proof polls: at each check it
 * repeats those looks, and compares the times of searched folders.
 */
#include "lib/fs/proof.h"

#include "lib/base/io.h"
#include "lib/fs/proof_parts.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    EVENT_LIMIT = 1 << 16, /* at one check; a flood must not hold up a command */
    GROWTH_LIMIT = 8192,   /* of the entries that a proof gains, besides as many as it began with */
};

static void handle_interests(struct proof *proof, const struct inotify_event *event,
                             const char *name)
{
    for (const struct interest *interest = interests_in(proof, event->wd, name);
         interest && !proof->broken; interest = interest->next) {
        if (interest->searched)
            proof_search_event(proof, interest->searched, event);
        else if (interest->item && !(event->mask & IN_MODIFY))
            proof_enqueue(proof, interest->item);
        else
            proof->broken = true;
    }
}

static bool is_ascii(const char *name)
{
    while (*name && isascii((unsigned char)*name))
        name++;
    return !*name;
}

static void handle_event(struct proof *proof, const struct inotify_event *event)
{
    if ((event->mask & IN_Q_OVERFLOW) ||
        ((event->mask & IN_UNMOUNT) && proof_uses_watch(proof, event->wd)))
        proof->broken = true;
    handle_interests(proof, event, ANY_NAME);
    handle_interests(proof, event, event->len ? event->name : ITSELF);
    /* In a folder that folds case, such a name may stand for one that is spelt otherwise. */
    if (event->len && !is_ascii(event->name) && interests_in(proof, event->wd, ITSELF))
        VEC_EACH (item, &proof->items)
            proof_enqueue(proof, *item);
}

static void break_all(struct watcher *watcher)
{
    for (struct proof *proof = watcher->proofs; proof; proof = proof->next)
        proof->broken = true;
}

static void read_events(struct watcher *watcher)
{
    alignas(struct inotify_event) char buffer[16384];
    size_t count = 0;
    ssize_t length;

    do {
        length = read(watcher->events, buffer, sizeof(buffer));
        if (length < 0 ? errno != EAGAIN : count > EVENT_LIMIT) {
            break_all(watcher);
            return;
        }
        for (ssize_t at = 0; at < length; count++) {
            const struct inotify_event *event = (const void *)(buffer + at);
            for (struct proof *proof = watcher->proofs; proof; proof = proof->next)
                if (!proof->broken)
                    handle_event(proof, event);
            at += (ssize_t)(sizeof(*event) + event->len);
        }
        /* With room left for the longest event, the queue was empty. */
    } while (length > (ssize_t)(sizeof(buffer) - sizeof(struct inotify_event) - NAME_MAX - 1));
}

static void catch_up(struct watcher *watcher)
{
    struct pollfd sources[] = {{watcher->mounts, POLLPRI, 0}, {watcher->events, POLLIN, 0}};
    int ready;

    do
        ready = poll(sources, COUNT_OF(sources), 0);
    while (ready < 0 && errno == EINTR);
    if (ready < 0 || sources[0].revents)
        break_all(watcher);
    if (sources[1].revents)
        read_events(watcher);
}

static void check_polled(struct proof *proof)
{
    struct arena scratch = {0};

    VEC_EACH (then, &proof->polled_ways) {
        struct polled now = polled_now(then->path, AT_SYMLINK_NOFOLLOW);
        /* A new link may get the inode of the old one. */
        proof->broken |= !polled_is_same(then, &now, S_ISLNK(now.info.st_mode));
    }
    VEC_EACH (item, &proof->polled)
        if (!proof->broken)
            proof_repeat(proof, *item, &scratch);
    arena_free(&scratch);
    VEC_EACH (then, &proof->polled_folders) {
        if (proof->broken || proof->searches_anew)
            break;
        struct polled now = polled_now(then->path, 0);
        proof->searches_anew = !polled_is_same(then, &now, true);
    }
    if (proof->searches_anew && !proof->broken)
        proof_search_all(proof, false);
}

static void open_watcher(struct watcher *watcher)
{
    if (!watcher->open)
        *watcher = (struct watcher){.open = true, .events = -1, .mounts = -1};
    if (watcher->mounts < 0)
        watcher->mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    if (watcher->events < 0)
        watcher->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

struct proof *proof_start(struct watcher *watcher, const struct recorder *recorder)
{
    struct arena arena = {0};
    struct proof *proof = arena_alloc(&arena, sizeof(*proof));

    open_watcher(watcher);
    catch_up(watcher);
    *proof = (struct proof){.watcher = watcher, .next = watcher->proofs, .arena = arena};
    watcher->proofs = proof;
    proof->broken =
        !recorder->keeps || recorder->unsure || recorder->failure || watcher->mounts < 0;
    if (proof->broken)
        return proof;
    VEC_EACH (look, &recorder->looks) {
        struct item *item = arena_alloc(&proof->arena, sizeof(*item));
        item->look = look;
        VEC_PUSH(&proof->arena, look->kind == LOOK_GLOB ? &proof->patterns : &proof->items, item);
    }
    VEC_EACH (item, &proof->items)
        proof_enqueue(proof, *item);
    proof_repeat_queued(proof);
    if (!proof->broken)
        proof_search_all(proof, true);
    proof->size_limit = 2 * proof->size + GROWTH_LIMIT;
    return proof;
}

bool proof_holds(struct proof *proof)
{
    if (!proof)
        return false;
    catch_up(proof->watcher);
    proof_repeat_queued(proof);
    if (!proof->broken)
        check_polled(proof);
    /* Nothing is freed as folders come and go, so in the end a new proof is due. */
    proof->broken |= proof->size > proof->size_limit;
    return !proof->broken;
}

static bool any_uses_watch(const struct watcher *watcher, int watch)
{
    for (const struct proof *proof = watcher->proofs; proof; proof = proof->next)
        if (proof_uses_watch(proof, watch))
            return true;
    return false;
}

void proof_end(struct proof *proof)
{
    if (!proof)
        return;
    struct watcher *watcher = proof->watcher;
    struct proof **link = &watcher->proofs;
    while (*link != proof)
        link = &(*link)->next;
    *link = proof->next;

    size_t removed = 0;
    VEC_EACH (watch, &proof->watches) {
        if (any_uses_watch(watcher, *watch))
            continue;
        inotify_rm_watch(watcher->events, *watch);
        /* Each removal is an event, and a full queue would end the other proofs. */
        if (++removed % FEW_WATCHES == 0)
            read_events(watcher);
    }
    struct arena arena = proof->arena;
    arena_free(&arena);
}

void watcher_close(struct watcher *watcher)
{
    if (watcher->open) {
        io_close(&watcher->events);
        io_close(&watcher->mounts);
    }
    watcher->open = false;
}
