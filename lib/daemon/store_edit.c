/* The part of store.h that only sbxctl needs. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/daemon/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool store_set(struct arena *arena, const char *name, const char *value, struct error *err)
{
    AUTO_CLOSE int state = -1;
    AUTO_CLOSE int folder = -1;
    const char *draft = arena_printf(arena, ".%s.%d", name, getpid());

    if (!store_check_name(name, err) || !folder_make(&state, STATE_FOLDER, FOLDER_PUBLIC, err) ||
        !folder_make(&folder, SECRETS_FOLDER, FOLDER_PRIVATE, err))
        return false;
    AUTO_CLOSE int fd =
        openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && io_write_all(fd, value, strlen(value)) && fsync(fd) == 0 &&
        renameat(folder, draft, folder, name) == 0 && fsync(folder) == 0)
        return true;
    error_format(err, ERROR_FAULT, "cannot store %s in " SECRETS_FOLDER ": %m", name);
    unlinkat(folder, draft, 0);
    return false;
}

bool store_remove(struct arena *arena, const char *name, struct error *err)
{
    if (!store_check_name(name, err))
        return false;
    if (unlink(path_join(arena, SECRETS_FOLDER, name)) == 0)
        return true;
    return errno == ENOENT ? error_set(err, "there is no secret %s; see sbxctl secret list", name)
                           : error_set(err, "cannot remove the secret %s: %m", name);
}
