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
        bool room = publisher->relays.count < CONNECTION_LIMIT;
        int client = room ? accept4(one->sockets[i], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
        if (client >= 0) {
            publish_relay(publisher->events, client, one->port, &publisher->relays);
        } else if (!room || errno != EAGAIN) {
            /* Clients wait in the backlog, which would keep the socket ready. */
            watch_sockets(one, 0);
            one->open = false;
            retry_later(publisher);
        }
    }
}

/* Takes a spare socket of each family that the host has. */
static void take_sockets(struct published *one)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        one->sockets[i] = -1;
        VEC_EACH (spare, &one->publisher->spares)
            if (one->sockets[i] < 0 && spare->family == families[i])
                one->sockets[i] = io_take(&spare->fd);
    }
}

static const char *explain(struct arena *arena, uint16_t port)
{
    return arena_printf(arena, "cannot publish port %u (network.publishPorts): %s", port,
                        errno == EADDRINUSE
                            ? "another program or sandbox has it on the host; it is published "
                              "once that lets go"
                            : arena_printf(arena, "%m; choose another"));
}

bool publish_make_sockets(bool (*take)(const void *data, int family, int fd), const void *data)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        AUTO_CLOSE int fd = loopback_socket(families[i], SOCK_STREAM);
        if (fd < 0 ? !loopback_lacks(families[i])
                   : setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
                         !take(data, families[i], fd))
            return false;
    }
    return true;
}

void publish_start(struct publisher *publisher, int *events, struct arena *arena)
{
    *publisher = (struct publisher){.retry = {on_retry}, .timer = -1, .arena = arena};
    publisher->events = events;
}

void publish_supply(struct publisher *publisher, int family, int fd)
{
    VEC_PUSH(publisher->arena, &publisher->spares, (struct spare_socket){family, fd});
}

static void withdraw(struct published *one)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        events_close(*one->publisher->events, &one->sockets[i]);
    publish_relay_end(&one->publisher->relays, one->port);
}

static bool add_port(struct publisher *publisher, uint16_t port, string_list *notes)
{
    struct arena *arena = publisher->arena;

    VEC_EACH (known, &publisher->ports)
        if ((*known)->port == port)
            return true;
    if (publisher->timer < 0)
        publisher->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (!events_watch(publisher->events, publisher->timer, EPOLLIN, &publisher->retry))
        return false;
    struct published *one = arena_alloc(arena, sizeof(*one));
    *one = (struct published){.waiter = {on_client}, .publisher = publisher, .port = port};
    take_sockets(one);
    if (!open_port(one)) {
        VEC_PUSH(arena, notes, explain(arena, port));
        retry_later(publisher);
    }
    VEC_PUSH(arena, &publisher->ports, one);
    return true;
}

bool publish_update(struct publisher *publisher, const struct plan *plan, string_list *notes,
                    struct error *err)
{
    size_t kept = 0;

    VEC_EACH (one, &publisher->ports) {
        bool wanted = false;
        VEC_EACH (port, &plan->published_ports)
            wanted |= *port == (*one)->port;
        if (wanted)
            publisher->ports.items[kept++] = *one;
        else
            withdraw(*one);
    }
    publisher->ports.count = kept;
    VEC_EACH (port, &plan->published_ports)
        if (!add_port(publisher, *port, notes))
            return error_set(err, "cannot publish ports: %m; check the limit on open files");
    VEC_EACH (spare, &publisher->spares)
        io_close(&spare->fd);
    publisher->spares.count = 0;
    return true;
}

void publish_stop(struct publisher *publisher)
{
    VEC_EACH (one, &publisher->ports)
        withdraw(*one);
}
