#include "lib/plan/listing.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static struct listing *new_listing(struct listings *listings, const char *path)
{
    struct listing *listing = arena_alloc(&listings->arena, sizeof(*listing));

    listing->path = path;
    return listing;
}

struct stop listings_start(struct listings *listings, const char *path)
{
    VEC_EACH (root, &listings->roots)
        if (!strcmp((*root)->path, path))
            return (struct stop){.name = path, .listing = *root, .fd = -1};
    struct listing *root = new_listing(listings, arena_strdup(&listings->arena, path));
    VEC_PUSH(&listings->arena, &listings->roots, root);
    return (struct stop){.name = path, .listing = root, .fd = -1};
}

struct stop listings_enter(struct listings *listings, struct stop *parent, struct listed *entry)
{
    if (!entry->below)
        entry->below =
            new_listing(listings, path_join(&listings->arena, parent->listing->path, entry->name));
    return (struct stop){.parent = parent, .name = entry->name, .listing = entry->below, .fd = -1};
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

void listings_read(struct listings *listings, struct stop *stop)
{
    struct listing *listing = stop->listing;
    int parent;

    if (listing->read)
        return;
    AUTO_CLOSEDIR DIR *dir = find_parent(stop, &parent) ? io_opendir(parent, stop->name, 0) : NULL;
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        VEC_PUSH(&listings->arena, &listing->entries,
                 (struct listed){.name = arena_strdup(&listings->arena, entry->d_name),
                                 .type = entry->d_type});
    listing->cause = errno;
    listing->read = true;
}

void stop_leave(struct stop *stop)
{
    io_close(&stop->fd);
}
