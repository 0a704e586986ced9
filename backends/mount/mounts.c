#include "backends/mount/mounts.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

int mounts_clone(int fd, const char *name, unsigned attributes)
{
    const unsigned how = AT_EMPTY_PATH | AT_RECURSIVE;
    AUTO_CLOSE int tree = open_tree(fd, name,
                                    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_NO_AUTOMOUNT |
                                        AT_SYMLINK_NOFOLLOW | how);
    struct mount_attr change = {.attr_set = attributes};

    if (tree < 0 || (attributes && mount_setattr(tree, "", how, &change, sizeof(change)) < 0))
        return -1;
    return io_take(&tree);
}

int mounts_new(const char *type, const char *key, const char *value, unsigned attributes)
{
    AUTO_CLOSE int context = fsopen(type, FSOPEN_CLOEXEC);

    if (context < 0 || (key && fsconfig(context, FSCONFIG_SET_STRING, key, value, 0) < 0) ||
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return fsmount(context, FSMOUNT_CLOEXEC, attributes);
}

bool mounts_attach(int tree, int target)
{
    return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

/* There is no umountat. The host's own mounts are locked, so this never takes one of those. */
void mounts_detach(int folder, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "self/fd/%d/%s", folder, name);
    while (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
        continue;
}

/* The kernel refuses to copy such a mount. */
bool mounts_is_detached(int fd)
{
    AUTO_CLOSE int copy = mounts_clone(fd, "", 0);

    return copy < 0 && errno == EINVAL;
}

uint64_t mounts_id(int fd)
{
    struct statx info;
    bool known = statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &info) == 0;

    return known && (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) ? info.stx_mnt_id + 1 : 0;
}

/* A folder that was removed and made again can have the old one's inode number, but not its birth.
 */
uint64_t mounts_identify(int fd)
{
    struct statx info = {0};

    statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME | STATX_MNT_ID, &info);
    return (info.stx_ino * 1000000007 + info.stx_btime.tv_nsec) * 1000003 + info.stx_mnt_id;
}
