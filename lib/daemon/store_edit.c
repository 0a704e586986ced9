/* The part of store.h that only sbxctl needs. */
#include "lib/base/io.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/daemon/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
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

/* Fails with errno. */
static bool write_whole(struct arena *arena, int folder, const char *key, const char *bytes,
                        size_t length)
{
    const char *draft = arena_printf(arena, ".draft.%d", getpid());
    AUTO_CLOSE int fd =
        openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd >= 0 && io_write_all(fd, bytes, length) && fsync(fd) == 0 &&
        renameat(folder, draft, folder, key) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return false;
}

/* Keeps the present value for later proxies. No failure here may hold up taking it out of use. */
static void keep_as_replaced(struct arena *arena, const char *key)
{
    AUTO_CLOSE int folder = -1;
    struct error ignored;
    const char *value;
    size_t length = 0;

    if (!store_get(&value, arena, key, &ignored) || !value ||
        !folder_make(&folder, REPLACED_FOLDER, FOLDER_PRIVATE, &ignored) ||
        flock(folder, LOCK_EX) < 0)
        return;
    const char *earlier = store_read_replaced(arena, key, &length) ?: "";
    char *all = arena_alloc(arena, strlen(value) + length + 2);
    char *end = stpcpy(all, value) + 1;
    size_t count = 1;
    for (size_t at = 0; at < length && count < STORE_REPLACED_COUNT; at += strlen(earlier + at) + 1)
        if (strcmp(earlier + at, value) != 0) {
            end = stpcpy(end, earlier + at) + 1;
            count++;
        }
    write_whole(arena, folder, key, all, (size_t)(end - all));
}

bool store_set(struct arena *arena, const char *name, const char *user, const char *value,
               struct error *err)
{
    AUTO_CLOSE int state = -1;
    AUTO_CLOSE int folder = -1;
    const char *key = store_key(arena, name, user);

    if (!check_key(name, user, err) || !folder_make(&state, STATE_FOLDER, FOLDER_PUBLIC, err) ||
        !folder_make(&folder, SECRETS_FOLDER, FOLDER_PRIVATE, err))
        return false;
    keep_as_replaced(arena, key);
    return (write_whole(arena, folder, key, value, strlen(value)) && stamp(folder)) ||
           error_set(err, "cannot store %s in " SECRETS_FOLDER ": %m", name);
}

bool store_remove(struct arena *arena, const char *name, const char *user, struct error *err)
{
    if (!check_key(name, user, err))
        return false;
    keep_as_replaced(arena, store_key(arena, name, user));
    AUTO_CLOSE int folder = open(SECRETS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && unlinkat(folder, store_key(arena, name, user), 0) == 0 && stamp(folder))
        return true;
    return errno == ENOENT ? error_set(err, "there is no secret %s for %s; see sbxctl secret list",
                                       name, user ?: "all accounts")
                           : error_set(err, "cannot remove the secret %s: %m", name);
}
