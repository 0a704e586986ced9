#include "backends/sockets_call.h"

#include "backends/privileges.h"
#include "backends/procfs.h"
#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define PIDFD_FOR_THREAD O_EXCL /* from Linux 6.9 */
#define OWN_DESCRIPTORS "/proc/self/fd/"

enum {
    CALL_LIMIT = 256,
    UNDER_WAY = -1, /* in place of an errno */
};

struct call {
    struct waiter waiter;
    struct sockets *sockets;
    uint64_t id;
    pid_t thread;
    int listener;
    int caller; /* these two are pidfds */
    int child;
    int socket;
    int file; /* that the address names */
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* so that a path always ends */
    } address;
};

static void answer(int listener, uint64_t id, int cause, uint32_t flags)
{
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){.id = id, .error = -cause, .flags = flags});
}

static int open_caller(pid_t thread)
{
    int fd = pidfd_open(thread, PIDFD_FOR_THREAD);

    return fd >= 0 || errno != EINVAL ? fd : pidfd_open(procfs_process_of(thread), 0);
}

/* As the caller would find it. Of the links in /proc, which would be ours, one form is common. */
static int open_file(const struct call *call)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
    const char *path = call->address.bytes + offsetof(struct sockaddr_un, sun_path);
    AUTO_CLOSE int start = -1;
    char folder[32];
    char *rest;

    if (!strncmp(path, OWN_DESCRIPTORS, strlen(OWN_DESCRIPTORS))) {
        start =
            pidfd_getfd(call->caller, (int)strtol(path + strlen(OWN_DESCRIPTORS), &rest, 10), 0);
        path = rest + strspn(rest, "/");
        if (start < 0 || !*path)
            return io_take(&start);
    } else if (*path != '/') {
        snprintf(folder, sizeof(folder), "/proc/%d/cwd", procfs_name_of(call->caller));
        start = open(folder, O_PATH | O_CLOEXEC);
    }
    return (int)syscall(SYS_openat2, start, path, &how, sizeof(how));
}

/* Copies the address, and has a path name the very file that was judged. Returns an errno. */
static int take_address(struct call *call, uint64_t pointer, socklen_t size)
{
    struct sockaddr_un *local = &call->address.local;
    struct iovec theirs = {.iov_len = size};

    if (size >= sizeof(call->address.bytes))
        return EINVAL;
    memcpy(&theirs.iov_base, &pointer, sizeof(theirs.iov_base));
    if (process_vm_readv(call->thread, &(struct iovec){&call->address, size}, 1, &theirs, 1, 0) !=
        (ssize_t)size)
        return EFAULT;
    call->size = size;
    /* An abstract name, like an IP address, is looked for in the sandbox's network. */
    if (local->sun_family != AF_UNIX || !local->sun_path[0])
        return 0;
    if (size > sizeof(*local))
        return EINVAL;
    call->file = open_file(call);
    if (call->file < 0)
        return errno;
    snprintf(local->sun_path, sizeof(local->sun_path), OWN_DESCRIPTORS "%d", call->file);
    call->size = sizeof(*local);
    return known_sockets_judge(&call->sockets->known, call->file);
}

static int connect_now(const struct call *call)
{
    return connect(call->socket, &call->address.any, call->size) < 0 ? errno : 0;
}

/* The child has ended, perhaps killed before it could answer; or the caller has. */
static void on_end(struct waiter *waiter)
{
    struct call *call = (struct call *)waiter;

    pidfd_send_signal(call->child, SIGKILL, NULL, 0);
    answer(call->listener, call->id, ECONNABORTED, 0);
    events_close(*call->sockets->events, &call->caller);
    events_close(*call->sockets->events, &call->child);
    io_close(&call->listener);
    call->sockets->calls--;
    free(call);
}

/* Even a non-blocking socket could be made to block just after a check. */
static int connect_in_child(struct call *call)
{
    int *events = call->sockets->events;
    struct call *lasting = call->sockets->calls < CALL_LIMIT ? malloc(sizeof(*lasting)) : NULL;
    pid_t child = lasting ? fork() : -1;

    if (child == 0) {
        /* While it waits, it must not keep others from seeing the keeper's descriptors close. */
        int kept[] = {call->listener, call->socket, call->file};
        io_close_others(0, kept, COUNT_OF(kept));
        answer(call->listener, call->id, privileges_clear() ? connect_now(call) : EPERM, 0);
        _exit(0);
    }
    if (child < 0) {
        free(lasting);
        return EAGAIN;
    }
    *lasting = *call;
    lasting->caller = io_take(&call->caller);
    lasting->child = pidfd_open(child, 0);
    lasting->listener = fcntl(call->listener, F_DUPFD_CLOEXEC, 0);
    call->sockets->calls++;
    if (lasting->listener >= 0 && events_watch(events, lasting->child, EPOLLIN, &lasting->waiter) &&
        events_watch(events, lasting->caller, EPOLLIN, &lasting->waiter))
        return UNDER_WAY;
    kill(child, SIGKILL);
    on_end(&lasting->waiter);
    return EAGAIN;
}

/* Resolvers connect several of these for each name, and none ever waits. */
static bool is_udp(int socket)
{
    int protocol = 0;
    int type = 0;

    getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof(int)});
    getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(int)});
    return protocol == IPPROTO_UDP && type == SOCK_DGRAM;
}

static int serve_connect(struct call *call, const struct seccomp_notif *request)
{
    int cause = take_address(call, request->data.args[1], (socklen_t)request->data.args[2]);

    /* Had the caller gone, its number might have named another process by now. */
    if (cause || ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) < 0)
        return cause ? cause : errno;
    return is_udp(call->socket) ? connect_now(call) : connect_in_child(call);
}

void sockets_call_serve(struct sockets *sockets, int listener, const struct seccomp_notif *request)
{
    struct call call = {.waiter = {on_end},
                        .sockets = sockets,
                        .id = request->id,
                        .thread = (pid_t)request->pid,
                        .listener = listener,
                        .caller = open_caller((pid_t)request->pid),
                        .file = -1};

    call.socket = call.caller < 0 ? -1 : pidfd_getfd(call.caller, (int)request->data.args[0], 0);
    if (request->data.nr == SYS_listen) {
        /* Only overheard, not checked: whatever socket was taken, its file is the sandbox's. */
        known_sockets_add(&sockets->known, call.socket);
        answer(listener, call.id, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
    } else {
        int cause = call.socket < 0 ? errno : serve_connect(&call, request);
        if (cause != UNDER_WAY)
            answer(listener, call.id, cause, 0);
    }
    io_close(&call.caller);
    io_close(&call.socket);
    io_close(&call.file);
}
