#include "lib/fs/listing.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct listing *new_listing(struct listings *listings, const char *path)
{
    struct listing *listing = arena_alloc(&listings->arena, sizeof(*listing));

    listing->path = path;
    return listing;
}

struct stop listings_start(struct listings *listings, const char *path)
{
    struct listing *root = map_get(&listings->roots, path);

    if (!root) {
        root = new_listing(listings, arena_strdup(&listings->arena, path));
        map_put(&listings->roots, &listings->arena, root->path, root);
    }
    return (struct stop){.name = path, .listing = root, .fd = -1};
}

struct stop listings_enter(struct listings *listings, struct stop *parent, struct listed *entry)
{
    if (!entry->below)
        entry->below =
            new_listing(listings, path_join(&listings->arena, parent->listing->path, entry->name));
    return (struct stop){.parent = parent,
                         .name = entry->name,
                         .listing = entry->below,
                         .fd = -1,
                         .is_link = entry->type == DT_LNK};
}

/* By descriptors, since a command can make a tree deeper than any path may be long. */
static bool find_parent(struct stop *stop, int *fd)
{
    *fd = stop->parent ? stop_descriptor(stop->parent) : AT_FDCWD;
    return *fd != -1;
}

int stop_descriptor(struct stop *stop)
{
    int parent;

    if (stop->fd < 0 && find_parent(stop, &parent))
        stop->fd = openat(parent, stop->name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return stop->fd;
}

static bool is_dot(const char *name)
{
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

/* A tree has many entries, and fresh memory is slow: each batch gets just what it needs. */
static void keep_batch(struct arena *arena, struct stop *stop, const char *batch, const char *end)
{
    struct listing *listing = stop->listing;
    const struct dirent64 *entry;
    size_t count = listing->entries.count;
    size_t letters = 0;
    struct stat info;

    for (const char *at = batch; at < end; at += entry->d_reclen, count++) {
        entry = (const void *)at;
        letters += strlen(entry->d_name) + 1;
    }
    if (count > listing->entries.capacity) {
        listing->entries.capacity = count + listing->entries.count;
        void *items = arena_alloc(arena, listing->entries.capacity * sizeof(struct listed));
        if (listing->entries.count)
            memcpy(items, listing->entries.items, listing->entries.count * sizeof(struct listed));
        listing->entries.items = items;
    }
    char *name = arena_alloc(arena, letters);
    for (const char *at = batch; at < end; at += entry->d_reclen) {
        entry = (const void *)at;
        if (is_dot(entry->d_name))
            continue;
        struct listed listed = {.name = name, .type = entry->d_type};
        name = stpcpy(name, entry->d_name) + 1;
        if (listed.type == DT_UNKNOWN &&
            fstatat(stop->fd, listed.name, &info, AT_SYMLINK_NOFOLLOW) == 0)
            listed.type = (unsigned char)IFTODT(info.st_mode);
        listing->entries.items[listing->entries.count++] = listed;
    }
}

/* opendir would add three system calls to the four that a folder takes. */
void listings_read(struct listings *listings, struct stop *stop)
{
    alignas(struct dirent64) char batch[32 * 1024];
    struct listing *listing = stop->listing;
    ssize_t length = -1;
    int parent;

    if (listing->read)
        return;
    if (listings->before_reading)
        listings->before_reading(listings->owner, stop);
    stop_leave(stop);
    if (find_parent(stop, &parent))
        stop->fd = openat(parent, stop->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (stop->fd >= 0 && (length = getdents64(stop->fd, batch, sizeof(batch))) > 0)
        keep_batch(&listings->arena, stop, batch, batch + length);
    listing->cause = length < 0 ? errno : 0;
    listing->read = true;
}

static int by_name(const void *left, const void *right)
{
    const char *one = ((const struct listed *)left)->name;
    const char *other = ((const struct listed *)right)->name;

    return strcasecmp(one, other) ?: strcmp(one, other);
}

struct listing *listings_sorted(struct listings *listings, const char *path)
{
    struct stop stop = listings_start(listings, path);
    struct listing *listing = stop.listing;

    listings_read(listings, &stop);
    stop_leave(&stop);
    if (!listing->sorted && listing->entries.count)
        qsort(listing->entries.items, listing->entries.count, sizeof(struct listed), by_name);
    listing->sorted = true;
    return listing;
}

void stop_leave(struct stop *stop)
{
    io_close(&stop->fd);
}
