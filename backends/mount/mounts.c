#include "backends/mount/mounts.h"

#include "lib/base/io.h"

#include <fcntl.h>
#include <stddef.h>

int mounts_clone(int fd, const char *name, unsigned attributes)
{
    const unsigned how = AT_EMPTY_PATH | AT_RECURSIVE;
    AUTO_CLOSE int tree = open_tree(fd, name, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | how);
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
