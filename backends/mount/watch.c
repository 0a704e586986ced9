#include "backends/mount/watch.h"

#include "lib/base/path.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <search.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW | IN_MASK_ADD)
#define CONTENT_EVENTS (IN_CLOSE_WRITE | IN_ATTRIB)

struct watched_folder {
    const char *path;
    int watch; /* or a negative errno */
    unsigned flags;
};

struct watched_name {
    int watch;
    const char *name; /* "" for every entry */
    const char *path;
    unsigned flags;
};

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct watched_folder *)left)->path,
                  ((const struct watched_folder *)right)->path);
}

static int by_name(const void *left, const void *right)
{
    const struct watched_name *one = left;
    const struct watched_name *other = right;

    return one->watch != other->watch ? one->watch - other->watch : strcmp(one->name, other->name);
}

static int by_number(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void leave_to_arena(void *item)
{
    (void)item;
}

void watch_start(struct watch *watch)
{
    *watch = (struct watch){.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
}

void watch_begin(struct watch *watch, int host)
{
    struct watch before = *watch;

    *watch = (struct watch){
        .fd = before.fd, .host = host, .changed = before.changed, .urgent = before.urgent};
    VEC_EACH (number, &before.watches)
        VEC_PUSH(&watch->arena, &watch->earlier, *number);
    tdestroy(before.folders, leave_to_arena);
    tdestroy(before.names, leave_to_arena);
    arena_free(&before.arena);
}

/* inotify reports only what this machine does to such a file system. */
static bool is_shared_with_others(const char *folder)
{
    static const unsigned long kinds[] = {NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
                                          FUSE_SUPER_MAGIC, V9FS_MAGIC,       CEPH_SUPER_MAGIC,
                                          AFS_FS_MAGIC};
    struct statfs info = {0};

    statfs(folder, &info);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((unsigned long)info.f_type == kinds[i])
            return true;
    return false;
}

static int add_watch(struct watch *watch, const char *path, unsigned flags)
{
    const char *way = arena_printf(&watch->arena, "self/fd/%d%s", watch->host, path);
    int number =
        inotify_add_watch(watch->fd, way, EVENTS | (flags & WATCH_CONTENT ? CONTENT_EVENTS : 0));

    if (number < 0) {
        watch->used_up |= errno == EBADF || errno == ENOSPC || errno == ENOMEM;
        watch->blind |= watch->used_up;
        return -errno;
    }
    watch->blind |= is_shared_with_others(way);
    VEC_PUSH(&watch->arena, &watch->watches, number);
    return number;
}

static void *insert(struct watch *watch, void *item, void **tree,
                    int (*compare)(const void *, const void *))
{
    void **found = tsearch(item, tree, compare);

    watch->blind |= !found;
    return found ? *found : item;
}

static void add_name(struct watch *watch, struct watched_name name)
{
    struct watched_name *copy = arena_alloc(&watch->arena, sizeof(*copy));

    *copy = name;
    if (name.watch >= 0)
        ((struct watched_name *)insert(watch, copy, &watch->names, by_name))->flags |= name.flags;
}

/* From the top down, so that no folder can be swapped unseen once those below it are watched. */
static int add_folder(struct watch *watch, const char *path, unsigned flags)
{
    struct watched_folder **known =
        tfind(&(struct watched_folder){.path = path}, &watch->folders, by_path);
    struct arena *arena = &watch->arena;

    if (known && !(flags & ~(*known)->flags))
        return (*known)->watch;
    struct watched_folder *folder = known ? *known : arena_alloc(arena, sizeof(*folder));
    folder->path = path;
    if (path[1]) {
        unsigned urgency = flags & WATCH_URGENT;
        int above = add_folder(watch, path_parent(arena, path), urgency);
        add_name(watch, (struct watched_name){above, path_name(path), path, urgency});
        if (above == -ENOENT)
            folder->watch = above;
    }
    if (folder->watch != -ENOENT && (!known || (flags & ~folder->flags & WATCH_CONTENT)))
        folder->watch = add_watch(watch, path, flags);
    folder->flags |= flags;
    insert(watch, folder, &watch->folders, by_path);
    return folder->watch;
}

void watch_path(struct watch *watch, const char *path, unsigned flags)
{
    if (!path[1])
        return;
    path = arena_strdup(&watch->arena, path);
    int folder = add_folder(watch, path_parent(&watch->arena, path), flags);
    add_name(watch, (struct watched_name){folder, path_name(path), path, flags});
    watch->has_urgent |= flags & WATCH_URGENT;
    /* inotify takes no folder that cannot be listed. */
    watch->blind |= folder == -EACCES && (flags & WATCH_URGENT);
}

void watch_folder(struct watch *watch, const char *path)
{
    path = arena_strdup(&watch->arena, path);
    add_name(watch, (struct watched_name){add_folder(watch, path, 0), "", path, 0});
}

/* The account has only so many watches, for all its programs. */
void watch_end(struct watch *watch)
{
    size_t count = watch->watches.count;

    if (count)
        qsort(watch->watches.items, count, sizeof(int), by_number);
    VEC_EACH (number, &watch->earlier)
        if (!count || !bsearch(number, watch->watches.items, count, sizeof(int), by_number))
            inotify_rm_watch(watch->fd, *number);
}

static const struct watched_name *find_name(struct watch *watch, int number, const char *name)
{
    struct watched_name **found =
        tfind(&(struct watched_name){.watch = number, .name = name}, &watch->names, by_name);

    return found ? *found : NULL;
}

/* Editors and libraries write NAME.tmp, NAME.12345, .NAME.aB3xYz and the like, and then rename it.
 */
static const struct watched_name *find_original(struct watch *watch, int number, const char *draft)
{
    char name[NAME_MAX + 1];

    for (size_t start = 0; start <= (draft[0] == '.'); start++)
        for (const char *end = draft + start + 1; end[-1] && (end = strpbrk(end, "._-~")); end++) {
            snprintf(name, sizeof(name), "%.*s", (int)(end - draft) - (int)start, draft + start);
            const struct watched_name *found = find_name(watch, number, name);
            bool passing = start || strstr(end, "tmp") || strstr(end, "new") || strchr(end, '~') ||
                           strspn(end + 1, "0123456789abcdef") >= 6;
            if (found && (found->flags & WATCH_URGENT) && passing)
                return found;
        }
    return NULL;
}

bool watch_read(struct watch *watch, watch_alarm *alarm, void *data)
{
    alignas(struct inotify_event) char buffer[16384];
    ssize_t length = read(watch->fd, buffer, sizeof(buffer));

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        at += (ssize_t)(sizeof(*event) + event->len);
        if (event->mask & IN_Q_OVERFLOW)
            watch->changed = watch->urgent = true;
        if (!event->len)
            continue;
        const struct watched_name *name = find_name(watch, event->wd, event->name);
        if (event->mask & CONTENT_EVENTS) {
            watch->changed |= name && (name->flags & WATCH_CONTENT);
        } else if (name && (name->flags & WATCH_URGENT)) {
            alarm(data, name->path, NULL);
            watch->changed = watch->urgent = true;
        } else if (event->mask == IN_CREATE && !name &&
                   (name = find_original(watch, event->wd, event->name))) {
            alarm(data, name->path, event->name);
            watch->changed = true;
        } else {
            watch->changed |= name || find_name(watch, event->wd, "");
        }
    }
    return length > 0;
}
