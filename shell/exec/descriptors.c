#include "shell/exec/descriptors.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The device of a terminal, also through /dev/tty. 0 for all else, a pty's master included. */
static unsigned terminal_device(const struct descriptor *given)
{
    unsigned device;

    if (!S_ISCHR(given->info.st_mode) || given->info.st_rdev == makedev(5, 2) ||
        !isatty(given->fd) || ioctl(given->fd, TIOCGDEV, &device) < 0)
        return 0;
    return device;
}

static const char *find_path(struct arena *arena, int listing, const char *name,
                             const struct descriptor *given)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(listing, name, path, sizeof(path) - 1);

    path[length > 0 ? length : 0] = '\0';
    if (path[0] == '/' && strncmp(path, "/memfd:", strlen("/memfd:")) != 0)
        return arena_strdup(arena, path);
    /* One whose path is too long to be told is treated as a external fd to the view. */
    return length < 0 || S_ISDIR(given->info.st_mode) ? "/" : NULL;
}

bool descriptors_survey(struct descriptors *given, struct arena *arena, struct error *err)
{
    unsigned terminal = 0;

    *given = (struct descriptors){0};
    if (!io_fill_standard(O_CLOEXEC))
        return error_set(err, "cannot open /dev/null: %m");

    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, "/proc/self/fd", 0);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        struct descriptor one = {.number = fd, .fd = fd, .original = -1};
        if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
            continue;
        if (fstat(fd, &one.info) < 0)
            return error_set(err, "cannot examine descriptor %d: %m; close it", fd);
        unsigned device = terminal_device(&one);
        terminal = terminal ? terminal : device;
        one.is_terminal = device && device == terminal;
        one.path = find_path(arena, dirfd(dir), entry->d_name, &one);
        VEC_PUSH(arena, &given->list, one);
    }
    return errno == 0 || error_set(err, "cannot list /proc/self/fd: %m; mount /proc");
}

int descriptors_terminal(const struct descriptors *given)
{
    VEC_EACH (one, &given->list)
        if (one->is_terminal)
            return one->fd;
    return -1;
}

bool descriptors_is_terminal(const struct descriptors *given, int number)
{
    VEC_EACH (one, &given->list)
        if (one->number == number)
            return one->is_terminal;
    return false;
}

static void let_go(int *fd, int null)
{
    if (*fd > STDERR_FILENO)
        close(*fd);
    else if (*fd >= 0)
        dup3(null, *fd, O_CLOEXEC);
    *fd = -1;
}

void descriptors_release(struct descriptors *given, bool keep_stderr)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    VEC_EACH (one, &given->list) {
        if (one->fd != STDERR_FILENO || !keep_stderr)
            let_go(&one->fd, null);
        let_go(&one->original, null);
    }
}
