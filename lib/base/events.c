#include "lib/base/events.h"

#include "lib/base/io.h"

#include <errno.h>
#include <sys/epoll.h>

enum {
    CALLS_PER_TURN = 16
};

bool events_watch(int *events, int fd, uint32_t wanted, struct waiter *waiter)
{
    struct epoll_event event = {wanted, {.ptr = waiter}};

    if (*events < 0)
        *events = epoll_create1(EPOLL_CLOEXEC);
    return *events >= 0 && (epoll_ctl(*events, EPOLL_CTL_ADD, fd, &event) == 0 ||
                            (errno == EEXIST && !epoll_ctl(*events, EPOLL_CTL_MOD, fd, &event)));
}

void events_close(int events, int *fd)
{
    epoll_ctl(events, EPOLL_CTL_DEL, *fd, NULL);
    io_close(fd);
}

void events_serve(int events)
{
    struct epoll_event event;

    /* One at a time, since a call may free the waiter of the next. */
    for (int i = 0; events >= 0 && i < CALLS_PER_TURN && epoll_wait(events, &event, 1, 0) == 1;
         i++) {
        struct waiter *waiter = event.data.ptr;
        waiter->ready(waiter);
    }
}
