#include "backends/sockets.h"

#include "backends/privileges.h"
#include "backends/sockets_call.h"
#include "lib/base/io.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* The calls of one domain's commands and all that they start. */
struct listener {
    struct waiter waiter;
    struct sockets *sockets;
    int fd;
};

static void on_call(struct waiter *waiter)
{
    struct listener *listener = (struct listener *)waiter;
    struct pollfd state = {listener->fd, POLLIN, 0};
    struct seccomp_notif request = {0};

    /* Receiving would wait if there were no call. */
    poll(&state, 1, 0);
    if (state.revents & POLLIN) {
        if (ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0)
            sockets_call_serve(listener->sockets, listener->fd, &request);
    } else if (state.revents & POLLHUP) {
        events_close(*listener->sockets->events, &listener->fd);
        free(listener);
    }
}

/* A listener that cannot be kept is closed, and its calls then fail with ENOSYS. */
static void on_domain(struct waiter *waiter)
{
    struct sockets *sockets = (struct sockets *)waiter;
    struct message message;

    if (!message_receive(sockets->door[0], &message, MSG_DONTWAIT))
        return;
    struct listener *listener = malloc(sizeof(*listener));
    if (listener) {
        *listener = (struct listener){{on_call}, sockets, message.fd};
        if (events_watch(sockets->events, message.fd, EPOLLIN, &listener->waiter))
            return;
    }
    io_close(&message.fd);
    free(listener);
}

/* A container's own filter may refuse the call, and Yama at its strictest does for others. */
static bool may_borrow_descriptors(int any)
{
    AUTO_CLOSE int self = pidfd_open(getpid(), 0);
    AUTO_CLOSE int copy = pidfd_getfd(self, any, 0);
    AUTO_CLOSE int yama = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    char scope = '0';

    return copy >= 0 && (yama < 0 || read(yama, &scope, 1) == 1) && scope != '3';
}

bool sockets_start(struct sockets *sockets, int *events, const struct plan *plan, struct error *err)
{
    *sockets = (struct sockets){.waiter = {on_domain}, .events = events, .known = {.plan = plan}};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets->door) < 0 ||
        !events_watch(events, sockets->door[0], EPOLLIN, &sockets->waiter))
        return error_set(err, "cannot watch over Unix sockets: %m; check the limit on open files");
    if (!may_borrow_descriptors(sockets->door[0])) {
        events_close(*events, &sockets->door[0]);
        io_close(&sockets->door[1]);
    }
    return true;
}

bool sockets_filter_calls(const struct sockets *sockets, struct error *err)
{
    AUTO_CLOSE int listener = sockets->door[1] < 0 ? -1 : privileges_supervise_calls();

    /* A process can have one supervisor only, and some containers have taken that place. */
    if (listener < 0)
        return privileges_filter_calls(false, err);
    return message_send_number(sockets->door[1], 1, 0, listener) ||
           error_set(err, "cannot hand the command's calls to the sandbox: %m");
}
