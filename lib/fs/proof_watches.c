/* A proof's inotify watches, what each event calls for, and what stands in where there is no watch.
 */
#include "lib/fs/proof_parts.h"

#include "lib/base/proc.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Every change to these goes through this kernel, and so reaches inotify. */
static const unsigned long local_systems[] = {
    EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
    TMPFS_MAGIC,      RAMFS_MAGIC,           SQUASHFS_MAGIC,    EROFS_SUPER_MAGIC_V1,
    0x2fc12fc1,       OVERLAYFS_SUPER_MAGIC, 0xca451a4e, /* the numbers are ZFS and bcachefs */
};

struct key interest_key(int watch, const char *name)
{
    struct key key;

    snprintf(key.text, sizeof(key.text), "%d/%s", watch, name);
    for (char *at = key.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

struct interest *interests_in(const struct proof *proof, int watch, const char *name)
{
    return map_get(&proof->interests, interest_key(watch, name).text);
}

const char *interests_add(struct proof *proof, int watch, const char *name,
                          struct interest interest)
{
    const char *key = arena_strdup(&proof->arena, interest_key(watch, name).text);
    struct interest *kept = arena_alloc(&proof->arena, sizeof(*kept));

    *kept = interest;
    kept->next = map_get(&proof->interests, key);
    map_put(&proof->interests, &proof->arena, key, kept);
    proof->size++;
    return key;
}

bool proof_uses_watch(const struct proof *proof, int watch)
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

int proof_add_watch(struct proof *proof, const char *path, uint32_t events)
{
    struct statfs system;

    if (statfs(path, &system) < 0)
        return -1;
    if (proof->watcher->events < 0 || !is_local(&system) || !may_watch(proof)) {
        errno = ENOSPC;
        return -1;
    }
    int watch = inotify_add_watch(proof->watcher->events, path, events | IN_MASK_ADD);
    if (watch >= 0 && !proof_uses_watch(proof, watch))
        VEC_PUSH(&proof->arena, &proof->watches, watch);
    return watch;
}

struct polled polled_now(const char *path, int flags)
{
    struct polled polled = {.path = path};

    if (fstatat(AT_FDCWD, path, &polled.info, flags) < 0)
        polled.cause = errno;
    return polled;
}

bool polled_is_same(const struct polled *then, const struct polled *now, bool with_time)
{
    const struct stat *one = &then->info, *other = &now->info;

    return then->cause == now->cause && one->st_dev == other->st_dev &&
           one->st_ino == other->st_ino && one->st_mode == other->st_mode &&
           one->st_uid == other->st_uid && one->st_gid == other->st_gid &&
           (!with_time || !memcmp(&one->st_ctim, &other->st_ctim, sizeof(one->st_ctim)));
}
