#include "backends/net/publish_relay.h"

#include "backends/net/loopback.h"
#include "lib/base/events.h"
#include "lib/base/io.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>

enum {
    WINDOW = 64 * 1024
};

/* One socket, and what has been read from it for the other. */
struct side {
    int fd;
    bool ended;  /* all that it sent has been passed on, and the other has been told */
    bool broken; /* it has been reset; what it sent before may still be unread */
    size_t start;
    size_t end;
    char bytes[WINDOW];
};

struct relay {
    struct waiter waiter;
    int *events;
    struct relays *all;
    LIST_ENTRY(relay) link;
    uint16_t port;
    int family; /* that is being tried inside; 0 once connected */
    struct side client;
    struct side server;
};

static void set_abrupt(int fd, bool abrupt)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){abrupt, 0}, sizeof(struct linger));
}

/* Until the other side has ended in good order, a close is a reset, also at init's exit. */
static void tune(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    set_abrupt(fd, true);
}

static void end(struct relay *relay)
{
    events_close(*relay->events, &relay->client.fd);
    events_close(*relay->events, &relay->server.fd);
    LIST_REMOVE(relay, link);
    relay->all->count--;
    free(relay);
}

/* Moves one window at most. Returns false when `from` has failed and has nothing more to give. */
static bool carry(struct side *from, struct side *to)
{
    if (!from->ended && !to->broken && from->start == from->end) {
        ssize_t length = recv(from->fd, from->bytes, WINDOW, 0);
        if (length < 0 || (length == 0 && from->broken))
            return length < 0 && errno == EAGAIN;
        from->start = 0;
        from->end = (size_t)length;
        from->ended = length == 0;
        if (from->ended) {
            shutdown(to->fd, SHUT_WR);
            set_abrupt(to->fd, false);
        }
    }
    if (!to->broken && from->start < from->end) {
        ssize_t sent =
            send(to->fd, from->bytes + from->start, from->end - from->start, MSG_NOSIGNAL);
        from->start += sent > 0 ? (size_t)sent : 0;
        to->broken = sent < 0 && errno != EAGAIN;
    }
    return true;
}

static bool is_over(const struct side *one, const struct side *other)
{
    return one->broken && (one->ended || other->broken);
}

/* Asked anew each time, and edge-triggered: a side that has hung up is otherwise always ready. */
static bool await(struct relay *relay, const struct side *side, const struct side *other)
{
    uint32_t wanted = (side->ended || other->broken || side->start < side->end ? 0 : EPOLLIN) |
                      (side->broken || other->start == other->end ? 0 : EPOLLOUT);

    return !wanted || events_watch(relay->events, side->fd, wanted | EPOLLET, &relay->waiter);
}

/* A server that listens on "localhost" may have either address. Fails when neither is left. */
static bool dial(struct relay *relay)
{
    for (;;) {
        union loopback address = loopback_address(relay->family, relay->port);
        if (relay->server.fd < 0)
            relay->server.fd = loopback_socket(relay->family, SOCK_STREAM);
        if (connect(relay->server.fd, &address.any, sizeof(address)) == 0) {
            tune(relay->server.fd);
            relay->family = 0;
            return true;
        }
        if (errno == EINPROGRESS || errno == EALREADY)
            return events_watch(relay->events, relay->server.fd, EPOLLOUT | EPOLLET,
                                &relay->waiter);
        if (relay->family == AF_INET6)
            return false;
        events_close(*relay->events, &relay->server.fd);
        relay->family = AF_INET6;
    }
}

static bool pump(struct relay *relay)
{
    struct side *client = &relay->client;
    struct side *server = &relay->server;

    return carry(client, server) && carry(server, client) && !(client->ended && server->ended) &&
           !is_over(client, server) && !is_over(server, client) && await(relay, client, server) &&
           await(relay, server, client);
}

static void on_ready(struct waiter *waiter)
{
    struct relay *relay = (struct relay *)waiter;

    if ((relay->family && !dial(relay)) || (!relay->family && !pump(relay)))
        end(relay);
}

void publish_relay(int *events, int client, uint16_t port, struct relays *all)
{
    struct relay *relay = calloc(1, sizeof(*relay));

    tune(client);
    if (!relay) {
        io_close(&client);
        return;
    }
    relay->waiter.ready = on_ready;
    relay->events = events;
    relay->all = all;
    relay->port = port;
    relay->family = AF_INET;
    relay->client.fd = client;
    relay->server.fd = -1;
    LIST_INSERT_HEAD(&all->list, relay, link);
    all->count++;
    on_ready(&relay->waiter);
}

void publish_relay_end(struct relays *all, uint16_t port)
{
    for (struct relay *relay = LIST_FIRST(&all->list), *next; relay; relay = next) {
        next = LIST_NEXT(relay, link);
        if (relay->port == port)
            end(relay);
    }
}
