#include "shell/guard/git_cache.h"

#include "lib/base/clock.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LIFETIME_MS = 20
};

/* False on a file system that has no handles. */
static bool identify(unsigned char bytes[static GIT_CACHE_HANDLE_BYTES], int folder)
{
    union {
        struct file_handle handle;
        unsigned char room[sizeof(struct file_handle) + GIT_CACHE_HANDLE_BYTES];
    } found = {.room = {0}};
    int mount;

    found.handle.handle_bytes = GIT_CACHE_HANDLE_BYTES;
    if (name_to_handle_at(folder, "", &found.handle, &mount, AT_EMPTY_PATH) < 0)
        return false;
    memcpy(bytes, found.room + sizeof(struct file_handle), GIT_CACHE_HANDLE_BYTES);
    return true;
}

/* Makes the slot hold the answer for the target's folder. */
static bool fill(struct git_cache_slot *slot, const struct plan *plan, const struct change *change)
{
    const char *path = change->target.path;
    size_t length = (size_t)(path_name(path) - path);
    unsigned char handle[GIT_CACHE_HANDLE_BYTES];

    if (!identify(handle, change->target.folder))
        return false;
    if (slot->process == change->process && !memcmp(slot->handle, handle, sizeof(handle)) &&
        !strncmp(slot->folder, path, length) && !slot->folder[length] && clock_until(slot->expires))
        return true;
    arena_free(&slot->arena);
    memcpy(slot->handle, handle, sizeof(handle));
    slot->process = change->process;
    slot->expires = clock_now() + LIFETIME_MS;
    slot->folder = arena_strndup(&slot->arena, path, length);
    slot->named = git_named_above(&slot->arena, &plan->names, path);
    return true;
}

struct ruling git_cache_ruling(struct git_cache *cache, struct arena *arena,
                               const struct plan *plan, const struct change *change)
{
    struct git_cache_slot *slot = &cache->slots[change->process % GIT_CACHE_SLOTS];
    bool writes_file =
        change->kind == CHANGE_WRITE || (change->kind == CHANGE_MAKE && S_ISREG(change->mode));
    struct change informed = *change;

    if (!writes_file || change->target.folder < 0 || atomic_exchange(&slot->in_use, true))
        return ruling_of(arena, plan, change);
    informed.named = fill(slot, plan, change) ? &slot->named : NULL;
    struct ruling ruling = ruling_of(arena, plan, &informed);
    slot->in_use = false;
    /* A refusal must be current, and must not point into the slot. */
    return ruling.reason && informed.named ? ruling_of(arena, plan, change) : ruling;
}
