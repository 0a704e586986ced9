#include "shell/guard/sockets_send.h"

#include "lib/base/io.h"
#include "shell/guard/sockets_address.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 * 1024, /* of a stream that are copied at a time */
    /* The kernel's own limits: net.core.optmem_max by default, SCM_MAX_FD and MAX_RW_COUNT. */
    CONTROL_BYTES = 20 * 1024,
    PASSED_LIMIT = 253,
    TOTAL_BYTES = INT_MAX & ~4095,
};

#define CREDENTIALS_BYTES CMSG_SPACE(sizeof(struct ucred))

/* What the messages of one call share. */
struct sender {
    struct known_sockets *known;
    struct backlog *backlog;
    struct trap *trap;
    int socket;
    bool is_unix;
    bool is_stream;
    int flags;
    bool fell_short; /* the last message was sent in part */
};

/* Our copy of a message, but for its data. */
struct outgoing {
    struct address address;
    struct iovec parts[IOV_MAX]; /* in the caller's memory */
    size_t part_count;
    size_t first_part; /* that has not been copied whole */
    size_t total;
    alignas(struct cmsghdr) char control[CREDENTIALS_BYTES + CONTROL_BYTES];
    size_t own_control; /* the bytes that we put ahead of the caller's */
    size_t control_size;
    int passed[PASSED_LIMIT];
    size_t passed_count;
};

/* The kernel would take the numbers for descriptors of the guard's. */
static int borrow_passed(struct outgoing *out, struct trap *trap, int *fds, size_t count)
{
    if (count > PASSED_LIMIT - out->passed_count)
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        fds[i] = caller_borrow(trap->caller, fds[i]);
        if (fds[i] < 0)
            return fds[i];
        out->passed[out->passed_count++] = fds[i];
    }
    return 0;
}

/*
 * The guard may claim any process id, so it checks the claim, and puts it in the numbers of its own
 * pid namespace. The kernel checks user and group.
 */
static int translate_credentials(const struct trap *trap, struct ucred *claim, size_t size)
{
    if (size != sizeof(*claim))
        return -EINVAL;
    if (claim->pid != caller_own_id(trap->caller))
        return -EPERM;
    claim->pid = trap->caller->process;
    return 0;
}

/* Walks the control messages just as the kernel will, so that it finds none that we did not. */
static int translate_control(struct outgoing *out, struct trap *trap)
{
    int result = 0;

    for (size_t at = out->own_control; !result && at + CMSG_LEN(0) <= out->control_size;) {
        struct cmsghdr *header = (struct cmsghdr *)(out->control + at);
        if (header->cmsg_len < CMSG_LEN(0) || header->cmsg_len > out->control_size - at)
            return -EINVAL;
        size_t size = header->cmsg_len - CMSG_LEN(0);
        void *data = out->control + at + CMSG_LEN(0);
        if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
            result = borrow_passed(out, trap, data, size / sizeof(int));
        else if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_CREDENTIALS)
            result = translate_credentials(trap, data, size);
        at += CMSG_ALIGN(header->cmsg_len);
    }
    return result;
}

static int take_control(struct outgoing *out, const struct sender *sender,
                        const struct msghdr *theirs)
{
    /* For a receiver with SO_PASSCRED, which would else be told of the guard. */
    if (sender->is_unix) {
        struct cmsghdr header = {CMSG_LEN(sizeof(struct ucred)), SOL_SOCKET, SCM_CREDENTIALS};
        struct ucred caller = {sender->trap->caller->process, getuid(), getgid()};
        memset(out->control, 0, CREDENTIALS_BYTES);
        memcpy(mempcpy(out->control, &header, sizeof(header)), &caller, sizeof(caller));
    }
    out->own_control = sender->is_unix ? CREDENTIALS_BYTES : 0;
    if (theirs->msg_controllen > CONTROL_BYTES)
        return -ENOBUFS;
    out->control_size = out->own_control + theirs->msg_controllen;
    int result = trap_read(sender->trap, out->control + out->own_control,
                           (uint64_t)theirs->msg_control, theirs->msg_controllen);
    return result ? result : translate_control(out, sender->trap);
}

static int add_up_parts(struct outgoing *out)
{
    out->total = out->first_part = 0;
    for (struct iovec *part = out->parts; part < out->parts + out->part_count; part++) {
        if (part->iov_len > SSIZE_MAX)
            return -EINVAL;
        part->iov_len = MIN(part->iov_len, TOTAL_BYTES - out->total);
        out->total += part->iov_len;
    }
    return 0;
}

/* Copies the next `size` bytes of the data. */
static int take_piece(struct outgoing *out, const struct trap *trap, char *piece, size_t size)
{
    int result = trap_gather(trap, piece, size, out->parts + out->first_part,
                             out->part_count - out->first_part);

    while (size) {
        struct iovec *part = &out->parts[out->first_part];
        size_t taken = MIN(size, part->iov_len);
        *part = (struct iovec){(void *)((uintptr_t)part->iov_base + taken), part->iov_len - taken};
        out->first_part += !part->iov_len;
        size -= taken;
    }
    return result || trap_is_current(trap) ? result : -ESRCH;
}

/* Adds to `sent` as it goes. Returns 0 once all of the piece is sent. */
static int send_piece(const struct sender *sender, struct outgoing *out, struct iovec piece,
                      size_t *sent)
{
    int flags = (sender->flags | MSG_NOSIGNAL) & ~MSG_ZEROCOPY;

    if (*sent + piece.iov_len < out->total)
        flags &= ~(MSG_OOB | MSG_EOR);
    for (;;) {
        /* The address, and what the caller passes along, go with the first byte only. */
        struct msghdr message = {.msg_name = *sent || !out->address.size ? NULL : &out->address.any,
                                 .msg_namelen = out->address.size,
                                 .msg_iov = &piece,
                                 .msg_iovlen = 1,
                                 .msg_control = out->control,
                                 .msg_controllen = *sent ? out->own_control : out->control_size};
        ssize_t count = sendmsg(sender->socket, &message, *sent ? flags & ~MSG_FASTOPEN : flags);
        if (count >= 0) {
            sender->trap->unrepeatable = true;
            if (sender->is_unix)
                backlog_note(sender->backlog, sender->socket, !*sent && out->passed_count);
            *sent += (size_t)count;
            piece = (struct iovec){(char *)piece.iov_base + count, piece.iov_len - (size_t)count};
            if (!piece.iov_len || !sender->is_stream)
                return 0;
            /* Cut short by a full buffer, or by the guard's interruption of a wait for room. */
            if ((flags & MSG_DONTWAIT) || (fcntl(sender->socket, F_GETFL) & O_NONBLOCK))
                return -EAGAIN;
        } else if (errno != EINTR) {
            return -errno;
        }
        int result = address_check_wait(sender->trap, sender->socket);
        if (result)
            return result;
    }
}

static long send_data(struct sender *sender, struct outgoing *out)
{
    size_t room = sender->is_stream ? MIN(out->total, PIECE_BYTES) : out->total;
    size_t sent = 0;
    int result;

    /* The kernel would refuse it too, but only after we had made room for a copy. */
    if (room > PIECE_BYTES && (int)room > socket_option(sender->socket, SO_SNDBUF))
        return -EMSGSIZE;
    char *piece = malloc(room + 1);
    if (!piece)
        return -ENOBUFS;
    do {
        size_t size = MIN(room, out->total - sent);
        if (!backlog_reserve(sender->backlog, sender->trap->context->processes.proc, room)) {
            result = -ENOBUFS;
            break;
        }
        result = take_piece(out, sender->trap, piece, size);
        if (!result)
            result = send_piece(sender, out, (struct iovec){piece, size}, &sent);
        backlog_release(sender->backlog, room);
    } while (!result && sender->is_stream && sent < out->total);
    free(piece);

    sender->fell_short = sent < out->total;
    if (!sent && result == -EPIPE && sender->is_stream && !(sender->flags & MSG_NOSIGNAL)) {
        tgkill(sender->trap->caller->process, (pid_t)sender->trap->request.pid, SIGPIPE);
        sender->trap->unrepeatable = true;
    }
    return sent ? (long)sent : result;
}

/* The pointers in `theirs` are the caller's. `out` has its parts already. */
static long send_message(struct sender *sender, struct outgoing *out, const struct msghdr *theirs)
{
    long result = address_take(&out->address, sender->trap, sender->known, sender->socket,
                               (uint64_t)theirs->msg_name, theirs->msg_namelen);

    out->passed_count = 0;
    if (!result)
        result = add_up_parts(out);
    if (!result)
        result = take_control(out, sender, theirs);
    if (!result)
        result = send_data(sender, out);
    while (out->passed_count)
        close(out->passed[--out->passed_count]);
    io_close(&out->address.file);
    return result;
}

static long answer_sendto(struct sender *sender, struct outgoing *out, const __u64 *arguments)
{
    out->parts[0] = (struct iovec){(void *)arguments[1], MIN(arguments[2], TOTAL_BYTES)};
    out->part_count = 1;
    return send_message(
        sender, out,
        &(struct msghdr){.msg_name = (void *)arguments[4], .msg_namelen = (socklen_t)arguments[5]});
}

static long answer_sendmsg(struct sender *sender, struct outgoing *out, uint64_t pointer)
{
    struct msghdr theirs;
    int result = trap_read(sender->trap, &theirs, pointer, sizeof(theirs));

    if (result)
        return result;
    if (theirs.msg_name && theirs.msg_namelen > INT_MAX)
        return -EINVAL;
    if (theirs.msg_iovlen > IOV_MAX)
        return -EMSGSIZE;
    theirs.msg_namelen =
        theirs.msg_name ? MIN(theirs.msg_namelen, sizeof(struct sockaddr_storage)) : 0;
    out->part_count = theirs.msg_iovlen;
    result = trap_read(sender->trap, out->parts, (uint64_t)theirs.msg_iov,
                       out->part_count * sizeof(*out->parts));
    return result ? result : send_message(sender, out, &theirs);
}

static long answer_sendmmsg(struct sender *sender, struct outgoing *out, const __u64 *arguments)
{
    unsigned count = MIN((unsigned)arguments[2], IOV_MAX);
    unsigned done = 0;
    long result = 0;

    while (done < count && !sender->fell_short) {
        uint64_t entry = arguments[1] + done * sizeof(struct mmsghdr);
        result = answer_sendmsg(sender, out, entry);
        if (result >= 0)
            result = trap_write(sender->trap, entry + offsetof(struct mmsghdr, msg_len),
                                &(unsigned){(unsigned)result}, sizeof(unsigned));
        if (result < 0)
            break;
        done++;
    }
    return done ? done : result;
}

long sockets_send(struct known_sockets *known, struct backlog *backlog, struct trap *trap,
                  int socket)
{
    const struct seccomp_data *data = &trap->request.data;
    int type = socket_option(socket, SO_TYPE);
    struct outgoing out;

    if (type < 0)
        return -errno;
    struct sender sender = {.known = known,
                            .backlog = backlog,
                            .trap = trap,
                            .socket = socket,
                            .is_unix = socket_option(socket, SO_DOMAIN) == AF_UNIX,
                            .is_stream = type == SOCK_STREAM,
                            .flags = (int)data->args[data->nr == SYS_sendmsg ? 2 : 3]};
    if (data->nr == SYS_sendto)
        return answer_sendto(&sender, &out, data->args);
    if (data->nr == SYS_sendmsg)
        return answer_sendmsg(&sender, &out, data->args[1]);
    return answer_sendmmsg(&sender, &out, data->args);
}
