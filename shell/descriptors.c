#include "shell/descriptors.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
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

/* The path of a folder, or of a file that was opened for less than writing. */
static const char *find_path(struct arena *arena, int listing, const char *name,
                             const struct descriptor *given)
{
    int flags = fcntl(given->fd, F_GETFL);
    char path[PATH_MAX];

    if (!S_ISDIR(given->info.st_mode) && !(flags & O_PATH) &&
        !(S_ISREG(given->info.st_mode) && (flags & O_ACCMODE) == O_RDONLY))
        return NULL;
    ssize_t length = readlinkat(listing, name, path, sizeof(path));
    return length > 0 && path[0] == '/' ? arena_strndup(arena, path, (size_t)length) : "/";
}

bool descriptors_survey(struct descriptors *given, struct arena *arena, struct error *err)
{
    unsigned terminal = 0;

    *given = (struct descriptors){.terminal = -1};
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) != fd)
            return error_set(err, "cannot open /dev/null: %m");

    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, "/proc/self/fd", 0);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        struct descriptor one = {.fd = (int)strtol(entry->d_name, NULL, 10)};
        if (fcntl(one.fd, F_GETFD) == FD_CLOEXEC)
            continue;
        if (fstat(one.fd, &one.info) < 0)
            return error_set(err, "cannot examine descriptor %d: %m; close it", one.fd);
        unsigned device = terminal_device(&one);
        if (device && !terminal) {
            terminal = device;
            given->terminal = one.fd;
        }
        one.is_terminal = device && device == terminal;
        one.path = find_path(arena, dirfd(dir), entry->d_name, &one);
        VEC_PUSH(arena, &given->list, one);
    }
    return errno == 0 || error_set(err, "cannot list /proc/self/fd: %m; mount /proc");
}

static bool is_same_file(int fd, const struct descriptor *given)
{
    struct stat info;

    return fstat(fd, &info) == 0 && info.st_ino == given->info.st_ino &&
           info.st_dev == given->info.st_dev;
}

static bool is_file_to_read(const struct descriptor *given)
{
    return !S_ISDIR(given->info.st_mode) && !(fcntl(given->fd, F_GETFL) & O_PATH);
}

static bool take_place(int fd, const struct descriptor *given)
{
    return (!is_file_to_read(given) || lseek(fd, lseek(given->fd, 0, SEEK_CUR), SEEK_SET) >= 0) &&
           dup2(fd, given->fd) >= 0;
}

/* Opens the file again through a read-only mount of its own. */
static bool seal(const struct descriptor *given, int host)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    AUTO_CLOSE int file = path_open(host, given->path, O_PATH);
    char link[32];

    /* Removed meanwhile, it has nothing left to protect. */
    if (file < 0 || !is_same_file(file, given))
        return file >= 0 || errno == ENOENT;
    AUTO_CLOSE int tree = open_tree(file, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &read_only, sizeof(read_only)) < 0)
        return false;
    snprintf(link, sizeof(link), "/proc/self/fd/%d", tree);
    AUTO_CLOSE int fd = open(link, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && take_place(fd, given);
}

bool descriptors_seal_hidden(const struct descriptors *given, const struct plan *plan, int host,
                             struct error *err)
{
    VEC_EACH (one, &given->list) {
        enum step_kind kind = one->path ? plan_step_at(plan, one->path)->kind : STEP_READ;
        if ((kind == STEP_HIDE || kind == STEP_BLANK || kind == STEP_COPY) &&
            is_file_to_read(one) && !seal(one, host))
            return error_set(err, "cannot pass on descriptor %d: %m; use a pipe", one->fd);
    }
    return true;
}

/*
 * A descriptor keeps the host's mount, which has no covers and is not read-only. So one that could
 * lead further than the caller meant is opened again inside: a folder, or a file that only its
 * mount protects. What the view does not show is closed, but for a file to read, which the caller
 * chose.
 */
static bool open_again(const struct descriptor *given, const struct plan *plan)
{
    int flags = fcntl(given->fd, F_GETFL);
    bool is_file = is_file_to_read(given);
    const struct step *step = plan_step_at(plan, given->path);

    if (is_file && (step->kind != STEP_READ || step == plan->steps.items))
        return true;
    AUTO_CLOSE int fd =
        path_open(AT_FDCWD, given->path, flags & O_PATH ? O_PATH : O_RDONLY | O_NONBLOCK);
    if (fd < 0 || !is_same_file(fd, given))
        return is_file || close(given->fd) == 0;
    return take_place(fd, given);
}

bool descriptors_hand_over(const struct descriptors *given, const struct plan *plan, int terminal,
                           struct error *err)
{
    VEC_EACH (one, &given->list)
        if (one->is_terminal ? dup2(terminal, one->fd) < 0 : one->path && !open_again(one, plan))
            return error_set(err, "cannot pass on descriptor %d: %m; close it", one->fd);
    return true;
}

void descriptors_release(const struct descriptors *given, bool keep_stderr)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    VEC_EACH (one, &given->list) {
        if (one->fd > STDERR_FILENO)
            close(one->fd);
        else if (one->fd != STDERR_FILENO || !keep_stderr)
            dup3(null, one->fd, O_CLOEXEC);
    }
}

bool descriptors_is_terminal(const struct descriptors *given, int fd)
{
    VEC_EACH (one, &given->list)
        if (one->fd == fd)
            return one->is_terminal;
    return false;
}
