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
#include "lib/base/path.h"
#include "lib/base/proc.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

enum {
    NAME_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_ONLYDIR,
    SEARCH_EVENTS = IN_CREATE | IN_MOVED_TO | IN_ATTRIB | IN_ONLYDIR,
    FILE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB,

    LINK_LIMIT = 40,       /* the kernel's */
    EVENT_LIMIT = 1 << 16, /* at one check; a flood must not hold up a command */
    FEW_WATCHES = 2048,    /* these are taken without asking how many the account may have */
    GROWTH_LIMIT = 8192,   /* of the entries that a proof gains, besides as many as it began with */
};

/* Every change to these goes through this kernel, and so reaches inotify. */
static const unsigned long local_systems[] = {
    EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
    TMPFS_MAGIC,      RAMFS_MAGIC,           SQUASHFS_MAGIC,    EROFS_SUPER_MAGIC_V1,
    0x2fc12fc1,       OVERLAYFS_SUPER_MAGIC, 0xca451a4e, /* the numbers are ZFS and bcachefs */
};

/* What the proof knows of one look. */
struct item {
    const struct look *look;
    const char *end_key; /* under which it is filed */
    int own_watch;       /* on the file or folder that it reads */
    bool queued;
    bool polled;
};

typedef VEC(struct item *) item_list;

/* What an event calls for. With neither member set, it ends the proof. */
struct interest {
    struct item *item;    /* to look again */
    const char *searched; /* the folder, by the path that a search took to it */
    struct interest *next;
};

struct way {
    const char *path;   /* real */
    const char *target; /* NULL for a folder */
    int watch;          /* on the folder itself: 0 until it is needed, -1 if there can be none */
};

/* A way or a searched folder that has no watch. */
struct polled {
    const char *path;
    struct stat info;
    int cause;
};

typedef VEC(struct polled) polled_list;

struct proof {
    struct watcher *watcher;
    struct proof *next;
    struct arena arena;
    bool broken;
    size_t size, size_limit; /* in entries of any kind */

    struct map interests; /* by key_of */
    struct map ways;      /* by path */
    VEC(int) watches;
    size_t watch_limit; /* 0 until known */

    item_list items;
    item_list queue;  /* to be looked at again */
    item_list polled; /* at each check */
    polled_list polled_ways;

    item_list patterns;
    VEC(struct glob_shape) shapes;
    polled_list polled_folders;
    bool searches_anew; /* a searched folder has just changed, so its time proves nothing */
};

/* The names of keys besides those of entries. */
#define ANY_NAME ""
#define ITSELF "."

struct key {
    char text[sizeof("2147483647/") + NAME_MAX];
};

/* In lower case, as some folders take names in any case. */
static struct key key_of(int watch, const char *name)
{
    struct key key;

    snprintf(key.text, sizeof(key.text), "%d/%s", watch, name);
    for (char *at = key.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

static struct interest *interests_in(const struct proof *proof, int watch, const char *name)
{
    return map_get(&proof->interests, key_of(watch, name).text);
}

/* Returns the key. */
static const char *file_interest(struct proof *proof, int watch, const char *name,
                                 struct interest interest)
{
    const char *key = arena_strdup(&proof->arena, key_of(watch, name).text);
    struct interest *kept = arena_alloc(&proof->arena, sizeof(*kept));

    *kept = interest;
    kept->next = map_get(&proof->interests, key);
    map_put(&proof->interests, &proof->arena, key, kept);
    proof->size++;
    return key;
}

static bool uses_watch(const struct proof *proof, int watch)
{
    return interests_in(proof, watch, ANY_NAME) || interests_in(proof, watch, ITSELF);
}

/* The account's editors need watches too, so a proof takes at most half. */
static bool may_watch(struct proof *proof)
{
    if (proof->watches.count < FEW_WATCHES)
        return true;
    if (!proof->watch_limit) {
        const char *most =
            proc_read(&proof->arena, AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches");
        proof->watch_limit = strtoul(most, NULL, 10) / 2 + 1;
    }
    return proof->watches.count < proof->watch_limit;
}

static bool is_local(const struct statfs *system)
{
    for (size_t i = 0; i < COUNT_OF(local_systems); i++)
        if ((unsigned)system->f_type == local_systems[i])
            return true;
    return false;
}

/* Returns the watch, or -1 with errno. */
static int add_watch(struct proof *proof, const char *path, uint32_t events)
{
    struct statfs system;

    if (statfs(path, &system) < 0)
        return -1;
    if (proof->watcher->events < 0 || !is_local(&system) || !may_watch(proof)) {
        errno = ENOSPC;
        return -1;
    }
    int watch = inotify_add_watch(proof->watcher->events, path, events | IN_MASK_ADD);
    if (watch >= 0 && !uses_watch(proof, watch))
        VEC_PUSH(&proof->arena, &proof->watches, watch);
    return watch;
}

static struct polled poll_path(const char *path, int flags)
{
    struct polled polled = {.path = path};

    if (fstatat(AT_FDCWD, path, &polled.info, flags) < 0)
        polled.cause = errno;
    return polled;
}

static bool is_same(const struct polled *then, const struct polled *now, bool with_time)
{
    const struct stat *one = &then->info, *other = &now->info;

    return then->cause == now->cause && one->st_dev == other->st_dev &&
           one->st_ino == other->st_ino && one->st_mode == other->st_mode &&
           one->st_uid == other->st_uid && one->st_gid == other->st_gid &&
           (!with_time || !memcmp(&one->st_ctim, &other->st_ctim, sizeof(one->st_ctim)));
}

static int watch_of(struct proof *proof, struct way *folder)
{
    if (!folder->watch && (folder->watch = add_watch(proof, folder->path, NAME_EVENTS)) >= 0)
        file_interest(proof, folder->watch, ITSELF, (struct interest){0});
    return folder->watch;
}

/* Has a change to this entry of a folder end the proof. */
static void depend_on(struct proof *proof, int watch, struct polled entry)
{
    if (watch >= 0) {
        file_interest(proof, watch, path_name(entry.path), (struct interest){0});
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
    else if (!item->end_key || strcmp(item->end_key, key_of(watch, name).text) != 0)
        item->end_key = file_interest(proof, watch, name, (struct interest){.item = item});
}

/* Follows the path as the kernel would. With no `item`, its last name counts as a way too. */
static void walk(struct proof *proof, struct arena *scratch, const char *path, struct item *item)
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
            struct polled entry = poll_path(next, AT_SYMLINK_NOFOLLOW);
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

/* A file is watched by itself, since it may be written by another of its names. */
static void watch_content(struct proof *proof, struct item *item)
{
    bool lists = item->look->kind == LOOK_LIST;

    if (!lists && !(item->look->kind == LOOK_STAMP && item->look->flags))
        return;
    int watch = add_watch(proof, item->look->path, lists ? NAME_EVENTS : FILE_EVENTS);
    if (watch >= 0 && watch != item->own_watch)
        file_interest(proof, watch, ANY_NAME, (struct interest){.item = item});
    else if (watch < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        poll_item(proof, item);
    item->own_watch = watch;
}

static void compare(struct proof *proof, const struct look *look, const char *answer)
{
    proof->broken |= strcmp(answer, look->answer) != 0;
}

static void repeat(struct proof *proof, const struct item *item, struct arena *scratch)
{
    struct listings listings = {0};

    compare(proof, item->look, look_again(item->look, scratch, &listings, NULL));
    arena_free(&listings.arena);
}

static void enqueue(struct proof *proof, struct item *item)
{
    if (!item->queued)
        VEC_PUSH(&proof->arena, &proof->queue, item);
    item->queued = true;
}

static void repeat_queued(struct proof *proof)
{
    while (proof->queue.count && !proof->broken) {
        struct item *item = proof->queue.items[--proof->queue.count];
        struct arena scratch = {0};
        item->queued = false;
        walk(proof, &scratch, item->look->path, item);
        watch_content(proof, item);
        repeat(proof, item, &scratch);
        arena_free(&scratch);
    }
}

static void poll_folder(struct proof *proof, const char *path)
{
    struct polled folder = poll_path(arena_strdup(&proof->arena, path), 0);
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
        walk(proof, &scratch, path, NULL);
        arena_free(&scratch);
    }
    int watch = add_watch(proof, path, SEARCH_EVENTS);
    if (watch < 0) {
        if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
            poll_folder(proof, path);
        return;
    }
    for (struct interest *known = interests_in(proof, watch, ANY_NAME); known; known = known->next)
        if (known->searched && !strcmp(known->searched, path))
            return;
    file_interest(proof, watch, ANY_NAME,
                  (struct interest){.searched = arena_strdup(&proof->arena, path)});
}

static void walk_each(struct proof *proof, struct arena *scratch, const string_list *paths)
{
    VEC_EACH (path, paths)
        walk(proof, scratch, *path, NULL);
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
        walk(proof, arena, result.literal, NULL);
    VEC_EACH (shape, &result.shapes) {
        walk(proof, arena, shape->base, NULL);
        VEC_PUSH(arena, &proof->shapes, *shape);
    }
    compare(proof, item->look, look_again(item->look, arena, listings, &result));
    walk_each(proof, arena, &result.matches);
    walk_each(proof, arena, &result.unlisted);
    VEC_EACH (path, &result.matches)
        proof->broken |= poll_path(*path, AT_SYMLINK_NOFOLLOW).cause == ENOENT;
}

static void search_all(struct proof *proof, bool is_first)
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
            compare(proof, look, look_again(look, &listings.arena, &listings, &result));
    }
    arena_free(&listings.arena);
}

static void handle_searched(struct proof *proof, const char *folder,
                            const struct inotify_event *event)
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

static void handle_interests(struct proof *proof, const struct inotify_event *event,
                             const char *name)
{
    for (const struct interest *interest = interests_in(proof, event->wd, name);
         interest && !proof->broken; interest = interest->next) {
        if (interest->searched)
            handle_searched(proof, interest->searched, event);
        else if (interest->item && !(event->mask & IN_MODIFY))
            enqueue(proof, interest->item);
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
        ((event->mask & IN_UNMOUNT) && uses_watch(proof, event->wd)))
        proof->broken = true;
    handle_interests(proof, event, ANY_NAME);
    handle_interests(proof, event, event->len ? event->name : ITSELF);
    /* In a folder that folds case, such a name may stand for one that is spelt otherwise. */
    if (event->len && !is_ascii(event->name) && interests_in(proof, event->wd, ITSELF))
        VEC_EACH (item, &proof->items)
            enqueue(proof, *item);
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
        struct polled now = poll_path(then->path, AT_SYMLINK_NOFOLLOW);
        /* A new link may get the inode of the old one. */
        proof->broken |= !is_same(then, &now, S_ISLNK(now.info.st_mode));
    }
    VEC_EACH (item, &proof->polled)
        if (!proof->broken)
            repeat(proof, *item, &scratch);
    arena_free(&scratch);
    VEC_EACH (then, &proof->polled_folders) {
        if (proof->broken || proof->searches_anew)
            break;
        struct polled now = poll_path(then->path, 0);
        proof->searches_anew = !is_same(then, &now, true);
    }
    if (proof->searches_anew && !proof->broken)
        search_all(proof, false);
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
        enqueue(proof, *item);
    repeat_queued(proof);
    if (!proof->broken)
        search_all(proof, true);
    proof->size_limit = 2 * proof->size + GROWTH_LIMIT;
    return proof;
}

bool proof_holds(struct proof *proof)
{
    if (!proof)
        return false;
    catch_up(proof->watcher);
    repeat_queued(proof);
    if (!proof->broken)
        check_polled(proof);
    /* Nothing is freed as folders come and go, so in the end a new proof is due. */
    proof->broken |= proof->size > proof->size_limit;
    return !proof->broken;
}

static bool any_uses_watch(const struct watcher *watcher, int watch)
{
    for (const struct proof *proof = watcher->proofs; proof; proof = proof->next)
        if (uses_watch(proof, watch))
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
