#include "backends/granted.h"

#include <stdlib.h>
#include <sys/stat.h>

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

static int compare_files(const void *one, const void *other)
{
    const struct granted_file *left = one;
    const struct granted_file *right = other;

    if (left->inode != right->inode)
        return left->inode < right->inode ? -1 : 1;
    return (left->device > right->device) - (left->device < right->device);
}

static uint64_t rights_on(const struct granted *held, const struct granted_file *file)
{
    const struct granted_file *first = held->list.items;
    const struct granted_file *at =
        bsearch(file, first, held->list.count, sizeof(*at), compare_files);
    uint64_t rights = 0;

    while (at && at > first && !compare_files(at - 1, file))
        at--;
    for (; at && at < first + held->list.count && !compare_files(at, file); at++)
        rights |= at->rights;
    return rights;
}

bool granted_include(struct granted *held, const struct granted *needed)
{
    if (!held->list.count)
        return !needed->list.count;
    qsort(held->list.items, held->list.count, sizeof(struct granted_file), compare_files);
    VEC_EACH (file, &needed->list)
        if (file->rights & ~rights_on(held, file))
            return false;
    return true;
}

void granted_free(struct granted *granted)
{
    arena_free(&granted->arena);
    *granted = (struct granted){0};
}
