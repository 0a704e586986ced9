#include "shell/exec/fd_passing.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/landlock_abi.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static bool cannot_pass(const struct descriptor *given, struct error *err)
{
    return error_set(err, "cannot pass on descriptor %d: %m; close it, or use a pipe",
                     given->number);
}

static bool is_same_file(int fd, const struct descriptor *given)
{
    struct stat info;

    return fstat(fd, &info) == 0 && info.st_ino == given->info.st_ino &&
           info.st_dev == given->info.st_dev;
}

/* It stands for a place, and is neither read nor written. */
static bool is_handle(const struct descriptor *given)
{
    return S_ISDIR(given->info.st_mode) || (fcntl(given->fd, F_GETFL) & O_PATH);
}

static int access_mode(const struct descriptor *given)
{
    return fcntl(given->fd, F_GETFL) & O_ACCMODE;
}

static bool is_file_to_read(const struct descriptor *given)
{
    return given->path && S_ISREG(given->info.st_mode) && !is_handle(given) &&
           access_mode(given) == O_RDONLY;
}

static bool lies_in_spool(const struct descriptor *given, const struct plan *plan)
{
    return plan->spool && path_within(given->path, plan->spool);
}

/* Takes `fd`, a new descriptor of the same file. */
static bool replace(struct descriptor *given, int *fd)
{
    bool is_read = !is_handle(given);

    if (is_read && lseek(*fd, lseek(given->fd, 0, SEEK_CUR), SEEK_SET) < 0)
        return false;
    if (is_read && given->original < 0)
        given->original = given->fd;
    else
        close(given->fd);
    given->fd = io_take(fd);
    return true;
}

/* Opens the file again through a read-only mount of its own. */
static bool seal(struct descriptor *given, int host)
{
    AUTO_CLOSE int file = path_open(host, given->path, O_PATH);
    struct stat info;
    char link[32];

    /* Removed meanwhile, it has nothing left to protect. */
    if (file < 0 || fstat(file, &info) < 0)
        return errno == ENOENT;
    if (info.st_ino != given->info.st_ino || info.st_dev != given->info.st_dev)
        return true;
    AUTO_CLOSE int tree = mounts_clone(file, "", MOUNT_ATTR_RDONLY);
    if (tree < 0)
        return false;
    snprintf(link, sizeof(link), "/proc/self/fd/%d", tree);
    AUTO_CLOSE int fd = open(link, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && replace(given, &fd);
}

/* Another's file that the account may not write needs no help. */
static bool could_be_written(const struct descriptor *given)
{
    return given->info.st_uid == geteuid() ||
           faccessat(given->fd, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) == 0 ||
           (errno != EACCES && errno != EROFS && errno != EPERM);
}

/* Also if the monitor will open it again inside: a command may shut a folder on the way to it. */
static bool needs_seal(const struct descriptor *given, const struct view *view)
{
    const struct plan *plan = view->plan;

    if (!is_file_to_read(given))
        return false;
    const struct step *step = plan_step_at(plan, given->path);
    bool exposed =
        step->kind == STEP_HIDE || step->kind == STEP_BLANK || step->kind == STEP_COPY ||
        (step->kind == STEP_READ && step != plan->steps.items) ||
        ((lies_in_spool(given, plan) || !(view->fenced & FS_TRUNCATE)) && !step_is_writable(step));
    return exposed && could_be_written(given);
}

bool fd_passing_seal(struct descriptors *given, const struct view *view, struct error *err)
{
    VEC_EACH (one, &given->list)
        if (needs_seal(one, view) && !seal(one, view->host))
            return cannot_pass(one, err);
    return true;
}

static bool is_external_fd(const struct descriptor *given, const struct plan *plan)
{
    if (!given->path || given->is_terminal || is_handle(given))
        return false;
    const struct step *step = plan_step_at(plan, given->path);
    int mode = access_mode(given);
    bool is_output = mode == O_WRONLY || (mode == O_RDWR && given->number != STDIN_FILENO &&
                                          given->number <= STDERR_FILENO);

    if (step_is_writable(step))
        return false;
    if (mode == O_RDONLY)
        return step->kind != STEP_READ || step != plan->steps.items;
    return !is_output || !lies_in_spool(given, plan);
}

descriptor_list fd_passing_external_fds(const struct descriptors *given, const struct plan *plan,
                                        struct arena *arena)
{
    descriptor_list external_fds = {0};

    VEC_EACH (one, &given->list)
        if (is_external_fd(one, plan))
            VEC_PUSH(arena, &external_fds, one->fd);
    return external_fds;
}

static int first_spare_number(const struct descriptors *given)
{
    int spare = STDERR_FILENO + 1;

    VEC_EACH (one, &given->list)
        spare = MAX(spare, one->number + 1);
    return spare;
}

bool fd_passing_raise(const struct descriptors *given, int *fd)
{
    int spare = first_spare_number(given);

    if (*fd < 0 || *fd >= spare)
        return true;
    int raised = fcntl(*fd, F_DUPFD_CLOEXEC, spare);
    if (raised < 0)
        return false;
    close(*fd);
    *fd = raised;
    return true;
}

bool fd_passing_clear(struct descriptors *given, int *socket, struct arena *arena,
                      struct error *err)
{
    descriptor_list kept = {0};

    VEC_PUSH(arena, &kept, *socket);
    VEC_EACH (one, &given->list) {
        VEC_PUSH(arena, &kept, one->fd);
        VEC_PUSH(arena, &kept, one->original);
    }
    io_close_others(0, kept.items, kept.count);
    return fd_passing_raise(given, socket) ||
           error_set(err, "cannot pass on the descriptors: %m; check the limit on open files");
}

/*
 * A descriptor keeps the host's mount, which has no covers and is not read-only. So one that could
 * lead further than the caller meant is opened again inside: a folder, or a file that only its
 * mount protects. What the view does not show is closed, but for a file to read, which the caller
 * chose.
 */
static bool open_again(struct descriptor *given, const struct plan *plan)
{
    bool is_file = is_file_to_read(given);

    if (!is_file && !is_handle(given))
        return true;
    const char *path = given->path ? given->path : "/";
    const struct step *step = plan_step_at(plan, path);
    /* Landlock finds no folder above a sealed file, and so no grant by which /dev/stdin opens. */
    bool is_sealed = given->original >= 0;
    if (is_file && (step->kind != STEP_READ || (step == plan->steps.items && !is_sealed)))
        return true;
    int flags = fcntl(given->fd, F_GETFL) & O_PATH ? O_PATH : O_RDONLY | O_NONBLOCK;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, flags);
    if (fd >= 0 && is_same_file(fd, given))
        return replace(given, &fd);
    if (!is_file)
        io_close(&given->fd);
    return true;
}

bool fd_passing_place(struct descriptors *given, const struct plan *plan, int terminal,
                      struct error *err)
{
    VEC_EACH (one, &given->list)
        if (!open_again(one, plan) || !fd_passing_raise(given, &one->fd) ||
            !fd_passing_raise(given, &one->original))
            return cannot_pass(one, err);
    VEC_EACH (one, &given->list) {
        if (one->fd >= 0 && dup2(one->is_terminal ? terminal : one->fd, one->number) < 0)
            return cannot_pass(one, err);
        if (one->original < 0) {
            io_close(&one->fd);
        } else {
            fcntl(one->fd, F_SETFD, FD_CLOEXEC);
            fcntl(one->original, F_SETFD, FD_CLOEXEC);
        }
    }
    return true;
}

void fd_passing_forget(const struct descriptors *given)
{
    close_range(0, (unsigned)first_spare_number(given) - 1, 0);
}

void fd_passing_return(const struct descriptors *given)
{
    VEC_EACH (one, &given->list)
        if (one->original >= 0)
            lseek(one->original, lseek(one->fd, 0, SEEK_CUR), SEEK_SET);
}
