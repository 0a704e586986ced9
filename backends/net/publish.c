#include "backends/net/publish.h"

#include "backends/net/loopback.h"
#include "backends/net/publish_relay.h"
#include "lib/base/io.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    CONNECTION_LIMIT = 256 /* init needs descriptors for other things too */
};

static const int families[] = {AF_INET, AF_INET6};

struct published {
    struct waiter waiter;
    struct publisher *publisher;
    uint16_t port;
    int sockets[COUNT_OF(families)]; /* -1 for a family that the host lacks */
    bool bound[COUNT_OF(families)];
    bool open;
};

static void retry_later(const struct publisher *publisher)
{
    timerfd_settime(publisher->timer, 0, &(struct itimerspec){.it_value.tv_sec = 1}, NULL);
}

static bool watch_sockets(struct published *one, uint32_t wanted)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (one->sockets[i] >= 0 &&
            !events_watch(one->publisher->events, one->sockets[i], wanted, &one->waiter))
            return false;
    return true;
}

/* Both families or neither: with one, clients of whoever has the other would end up here. */
static bool open_port(struct published *one)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        union loopback address = loopback_address(families[i], one->port);
        if (one->sockets[i] < 0 || one->bound[i])
            continue;
        one->bound[i] = bind(one->sockets[i], &address.any, sizeof(address)) == 0;
        if (!one->bound[i] && !loopback_lacks(families[i]))
            return false;
        if (!one->bound[i])
            io_close(&one->sockets[i]);
    }
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (one->sockets[i] >= 0 && listen(one->sockets[i], SOMAXCONN) < 0)
            return false;
    one->open = watch_sockets(one, EPOLLIN);
    return one->open;
}

static void on_retry(struct waiter *waiter)
{
    struct publisher *publisher = (struct publisher *)waiter;
    uint64_t count;

    if (read(publisher->timer, &count, sizeof(count)) < 0)
        return;
    VEC_EACH (one, &publisher->ports)
        if (!(*one)->open && !open_port(*one))
            retry_later(publisher);
}

static void on_client(struct waiter *waiter)
{
    struct published *one = (struct published *)waiter;
    struct publisher *publisher = one->publisher;

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (one->sockets[i] < 0)
            continue;
        bool room = publisher->connections < CONNECTION_LIMIT;
        int client = room ? accept4(one->sockets[i], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
        if (client >= 0) {
            publish_relay(publisher->events, client, one->port, &publisher->connections);
        } else if (!room || errno != EAGAIN) {
            /* Clients wait in the backlog, which would keep the socket ready. */
            watch_sockets(one, 0);
            one->open = false;
            retry_later(publisher);
        }
    }
}

static bool make_sockets(struct published *one)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        int fd = one->sockets[i] = loopback_socket(families[i], SOCK_STREAM);
        if (fd < 0 ? !loopback_lacks(families[i])
                   : setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0)
            return false;
    }
    return true;
}

static const char *explain(struct arena *arena, uint16_t port)
{
    return arena_printf(arena, "cannot publish port %u (network.publishPorts): %s", port,
                        errno == EADDRINUSE
                            ? "another program or sandbox has it on the host; it is published "
                              "once that lets go"
                            : arena_printf(arena, "%m; choose another"));
}

bool publish_start(struct publisher *publisher, int *events, struct arena *arena,
                   const struct plan *plan, struct error *err)
{
    *publisher = (struct publisher){.retry = {on_retry}, .timer = -1, .events = events};
    if (!plan->published_ports.count)
        return true;
    publisher->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (publisher->timer < 0 || !events_watch(events, publisher->timer, EPOLLIN, &publisher->retry))
        return error_set(err, "cannot publish ports: %m; check the limit on open files");
    VEC_EACH (port, &plan->published_ports) {
        struct published *one = arena_alloc(arena, sizeof(*one));
        *one = (struct published){.waiter = {on_client}, .publisher = publisher, .port = *port};
        if (!make_sockets(one))
            return error_set(err, "cannot publish port %u: %m; check the limit on open files",
                             *port);
        if (!open_port(one)) {
            VEC_PUSH(arena, &publisher->notes, explain(arena, *port));
            retry_later(publisher);
        }
        VEC_PUSH(arena, &publisher->ports, one);
    }
    return true;
}

void publish_stop(struct publisher *publisher)
{
    VEC_EACH (one, &publisher->ports)
        for (size_t i = 0; i < COUNT_OF(families); i++)
            io_close(&(*one)->sockets[i]);
}
