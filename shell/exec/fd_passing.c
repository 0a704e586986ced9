#include "shell/exec/fd_passing.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    COPY_LIMIT = 16 << 20
};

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

/* Output stays as it is: the caller may write to it too, at the offset that they share. */
static bool is_file_to_read(const struct descriptor *given)
{
    return given->path && S_ISREG(given->info.st_mode) && !is_handle(given) &&
           (access_mode(given) == O_RDONLY ||
            (access_mode(given) == O_RDWR && given->number == STDIN_FILENO));
}

/* Takes `fd`, a new descriptor of the same file. */
static bool replace(struct descriptor *given, int *fd)
{
    bool is_read = !is_handle(given);

    if (is_read && lseek(*fd, lseek(given->fd, 0, SEEK_CUR), SEEK_SET) < 0)
        return false;
    if (is_read)
        given->original = given->fd;
    else
        close(given->fd);
    given->fd = io_take(fd);
    return true;
}

static int first_spare_number(const struct descriptors *given)
{
    int spare = STDERR_FILENO + 1;

    VEC_EACH (one, &given->list)
        spare = MAX(spare, one->number + 1);
    return spare;
}

static bool raise_to(int spare, int *fd)
{
    if (*fd < 0 || *fd >= spare)
        return true;
    int raised = fcntl(*fd, F_DUPFD_CLOEXEC, spare);
    if (raised < 0)
        return false;
    close(*fd);
    *fd = raised;
    return true;
}

/* Returns the new descriptor. Fails with ENOENT if the host has the file at its path no longer. */
static int ask_init(int init, const struct descriptor *given)
{
    struct message message;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    AUTO_CLOSE int ours = pair[0];
    message_start(&message, SPAWNER_REOPEN);
    message_put_text(&message, given->path);
    message.fd = given->fd;
    bool sent =
        message_send(ours, &message, 0) && message_send_number(init, SPAWNER_REOPEN, 0, pair[1]);
    io_close(&pair[1]);
    if (!sent || !message_receive(ours, &message, 0))
        return -1;
    errno = (int)message_get_number(&message);
    return message.fd;
}

/* A file with no name, such as a long here-document, cannot be mounted. */
static int copy_nameless(const struct descriptor *given)
{
    AUTO_CLOSE int copy =
        given->info.st_size > COPY_LIMIT ? -1 : memfd_create("input", MFD_CLOEXEC);
    off_t offset = 0;

    if (copy < 0 || sendfile(copy, given->fd, &offset, COPY_LIMIT) != given->info.st_size)
        return -1;
    return io_take(&copy);
}

/*
 * A descriptor keeps the host's mount, which has no covers, is not read-only, and on which Landlock
 * lets /dev/fd open nothing. So a folder, or a file to read, is opened again inside. A folder that
 * the view does not show is closed. Such a file was the caller's choice, and init mounts it apart.
 */
static bool open_again(struct descriptor *given, int init)
{
    bool is_file = is_file_to_read(given);
    int flags = fcntl(given->fd, F_GETFL);

    if (!is_file && !is_handle(given))
        return true;
    if (given->path && (flags & O_ACCMODE) == O_RDONLY) {
        AUTO_CLOSE int shown = path_open(
            AT_FDCWD, given->path, flags & O_PATH ? O_PATH : O_RDONLY | O_NONBLOCK | O_NOCTTY);
        if (shown >= 0 && is_same_file(shown, given))
            return (!is_file || fcntl(shown, F_SETFL, flags) == 0) && replace(given, &shown);
    }
    if (!is_file) {
        io_close(&given->fd);
        return true;
    }
    if (!given->info.st_nlink) {
        AUTO_CLOSE int copy = (flags & O_ACCMODE) == O_RDONLY ? copy_nameless(given) : -1;
        return copy < 0 || replace(given, &copy);
    }
    AUTO_CLOSE int apart = ask_init(init, given);
    return apart < 0 ? errno == ENOENT : replace(given, &apart);
}

static bool has_writer(int fifo)
{
    struct pollfd state = {fifo, POLLIN, 0};

    return poll(&state, 1, 0) >= 0 && !(state.revents & POLLHUP);
}

/*
 * The same for a named pipe, only so that /dev/stdin can open it. A reader that comes after the
 * last writer is never told of the end by poll, so then the caller's descriptor stays.
 */
static void open_fifo_again(struct descriptor *given, int init)
{
    AUTO_CLOSE int apart = ask_init(init, given);

    if (apart >= 0 && has_writer(given->fd)) {
        close(given->fd);
        given->fd = io_take(&apart);
    }
}

bool fd_passing_open_again(struct descriptors *given, int init, struct error *err)
{
    VEC_EACH (one, &given->list)
        if (one->path && S_ISFIFO(one->info.st_mode) && !is_handle(one) &&
            access_mode(one) == O_RDONLY)
            open_fifo_again(one, init);
        else if (!open_again(one, init))
            return cannot_pass(one, err);
    return true;
}

bool fd_passing_place(const struct descriptors *given, int *socket, int *terminal,
                      struct arena *arena, struct error *err)
{
    int spare = first_spare_number(given);
    VEC(int) raised = {0};

    if (!raise_to(spare, socket) || !raise_to(spare, terminal))
        return error_set(err, "cannot pass on the descriptors: %m; check the limit on open files");
    VEC_EACH (one, &given->list) {
        VEC_PUSH(arena, &raised, one->fd);
        if (!raise_to(spare, &raised.items[raised.count - 1]))
            return cannot_pass(one, err);
    }
    close_range(0, (unsigned)spare - 1, 0);
    for (size_t i = 0; i < raised.count; i++) {
        const struct descriptor *one = &given->list.items[i];
        if (raised.items[i] >= 0 &&
            dup2(one->is_terminal ? *terminal : raised.items[i], one->number) < 0)
            return cannot_pass(one, err);
        io_close(&raised.items[i]);
    }
    return true;
}

void fd_passing_forget(struct descriptors *given)
{
    VEC_EACH (one, &given->list)
        if (one->original < 0)
            io_close(&one->fd);
}

void fd_passing_return(const struct descriptors *given)
{
    VEC_EACH (one, &given->list)
        if (one->original >= 0)
            lseek(one->original, lseek(one->fd, 0, SEEK_CUR), SEEK_SET);
}
