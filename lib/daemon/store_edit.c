/* The part of store.h that only sbxctl needs. */
#include "lib/base/io.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/daemon/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool check_key(const char *name, const char *user, struct error *err)
{
    return store_check_name(name, err) && (!user || (*user && !strchr(user, '/')) ||
                                           error_set(err, "\"%.100s\" is not a user's name", user));
}

/* The kernel's own time for the folder is so coarse that two changes could get the same. */
static bool stamp(int folder)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};

    clock_gettime(CLOCK_REALTIME, &times[1]);
    return futimens(folder, times) == 0 && fsync(folder) == 0;
}

bool store_set(struct arena *arena, const char *name, const char *user, const char *value,
               struct error *err)
{
    AUTO_CLOSE int state = -1;
    AUTO_CLOSE int folder = -1;
    const char *key = store_key(arena, name, user);
    const char *draft = arena_printf(arena, ".draft.%d", getpid());

    if (!check_key(name, user, err) || !folder_make(&state, STATE_FOLDER, FOLDER_PUBLIC, err) ||
        !folder_make(&folder, SECRETS_FOLDER, FOLDER_PRIVATE, err))
        return false;
    AUTO_CLOSE int fd =
        openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && io_write_all(fd, value, strlen(value)) && fsync(fd) == 0 &&
        renameat(folder, draft, folder, key) == 0 && stamp(folder))
        return true;
    error_format(err, ERROR_FAULT, "cannot store %s in " SECRETS_FOLDER ": %m", name);
    unlinkat(folder, draft, 0);
    return false;
}

bool store_remove(struct arena *arena, const char *name, const char *user, struct error *err)
{
    if (!check_key(name, user, err))
        return false;
    AUTO_CLOSE int folder = open(SECRETS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && unlinkat(folder, store_key(arena, name, user), 0) == 0 && stamp(folder))
        return true;
    return errno == ENOENT ? error_set(err, "there is no secret %s for %s; see sbxctl secret list",
                                       name, user ?: "all accounts")
                           : error_set(err, "cannot remove the secret %s: %m", name);
}
