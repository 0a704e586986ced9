#include "backends/confine/granted.h"

#include <fcntl.h>
#include <stdlib.h>
#include <time.h>

bool granted_note(struct granted *granted, int fd, uint64_t rights)
{
    struct stat info;

    if (fstat(fd, &info) < 0)
        return false;
    pthread_mutex_lock(&granted->lock);
    VEC_PUSH(&granted->arena, &granted->list,
             (struct granted_file){info.st_dev, info.st_ino, rights});
    pthread_mutex_unlock(&granted->lock);
    return true;
}

enum {
    TICK_LIMIT_MS = 20
};

static bool is_recent(const struct timespec *then)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    long age = (now.tv_sec - then->tv_sec) * 1000 + (now.tv_nsec - then->tv_nsec) / 1000000;
    return age < (then->tv_nsec ? TICK_LIMIT_MS : 2000); /* some keep whole seconds only */
}

void granted_note_folder(struct granted *granted, const char *path, const struct stat *info)
{
    pthread_mutex_lock(&granted->lock);
    VEC_PUSH(&granted->arena, &granted->folders,
             (struct listed_folder){arena_strdup(&granted->arena, path), info->st_dev, info->st_ino,
                                    info->st_ctim});
    /* A second change within one tick of the file system's clock would not show. */
    granted->unsteady |= is_recent(&info->st_ctim);
    pthread_mutex_unlock(&granted->lock);
}

bool granted_is_current(const struct granted *granted, int host)
{
    struct stat info;

    VEC_EACH (folder, &granted->folders)
        if (fstatat(host, folder->path + 1, &info, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0 ||
            info.st_ino != folder->inode || info.st_ctim.tv_sec != folder->changed.tv_sec ||
            info.st_ctim.tv_nsec != folder->changed.tv_nsec)
            return false;
    return granted->list.count && !granted->unsteady;
}

static int compare_files(const void *one, const void *other)
{
    const struct granted_file *left = one;
    const struct granted_file *right = other;

    if (left->inode != right->inode)
        return left->inode < right->inode ? -1 : 1;
    return (left->device > right->device) - (left->device < right->device);
}

uint64_t granted_rights(struct granted *granted, dev_t device, ino_t inode)
{
    const struct granted_file file = {device, inode, 0};
    struct granted_file *first = granted->list.items;
    size_t count = granted->list.count;
    uint64_t rights = 0;

    if (!count)
        return 0;
    if (granted->sorted != count)
        qsort(first, count, sizeof(*first), compare_files);
    granted->sorted = count;
    const struct granted_file *at = bsearch(&file, first, count, sizeof(*at), compare_files);
    while (at && at > first && !compare_files(at - 1, &file))
        at--;
    for (; at && at < first + count && !compare_files(at, &file); at++)
        rights |= at->rights;
    return rights;
}

bool granted_include(struct granted *held, const struct granted *needed)
{
    VEC_EACH (file, &needed->list)
        if (file->rights & ~granted_rights(held, file->device, file->inode))
            return false;
    return true;
}

void granted_free(struct granted *granted)
{
    arena_free(&granted->arena);
    *granted = (struct granted){0};
}
