#include "proxy/listener.h"

#include "proxy/control/clients.h"
#include "proxy/direct/direct.h"
#include "proxy/direct/dns.h"
#include "proxy/direct/held_calls.h"
#include "proxy/http/session.h"
#include "proxy/memory.h"
#include "proxy/net/socket_address.h"
#include "proxy/socks.h"
#include "proxy/ssh/agent.h"
#include "proxy/upstream/own.h"

#include <errno.h>
#include <stdlib.h>

enum {
    REST_MICROSECONDS = 100 * 1000
};

struct listener {
    struct proxy *proxy;
    enum listener_kind kind;
    struct host_target bound;
    struct event
        *packets; /* for LISTENER_DNS and LISTENER_HELD, which have neither of the next two */
    struct event *acceptable;
    struct event *rested;
};

struct arrival {
    const struct listener *listener;
    struct stream *client;
    int fd;
    uint16_t port;
};

static void serve(void *data)
{
    struct arrival arrival = *(struct arrival *)data;
    const struct listener *listener = arrival.listener;
    struct stream *client = arrival.client;

    free(data);
    stream_when_freed(client, audit_release_client,
                      audit_hold_client(&listener->proxy->audit, arrival.port));
    switch (listener->kind) {
    case LISTENER_HTTP:
        if (!own_proxy_serve(listener->proxy, OWN_HTTP, client))
            http_session_serve(listener->proxy, client);
        break;
    case LISTENER_SOCKS:
        if (!own_proxy_serve(listener->proxy, OWN_SOCKS, client))
            socks_serve(listener->proxy, client);
        break;
    case LISTENER_LOCAL:
        direct_serve_local(listener->proxy, client, &listener->bound);
        break;
    case LISTENER_DIRECT:
        direct_serve(listener->proxy, client, arrival.fd, &listener->bound);
        break;
    case LISTENER_SSH_AGENT:
        ssh_agent_serve(listener->proxy, client);
        break;
    default:
        stream_free(client);
    }
}

static bool serve_next(struct listener *listener)
{
    struct proxy *proxy = listener->proxy;
    int fd = accept4(event_get_fd(listener->acceptable), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0)
        return false;
    struct arrival *arrival = memory_new(sizeof(*arrival));
    *arrival = (struct arrival){listener, stream_new(proxy->events, fd), fd, 0};
    uint16_t port = arrival->port = stream_peer_port(arrival->client);
    /* The client of a held call was identified at its first packet. */
    if (listener->kind == LISTENER_DIRECT && audit_client_is_fresh(&proxy->audit, port))
        serve(arrival);
    else
        clients_identify(proxy, port, serve, arrival);
    return true;
}

static void on_rested(evutil_socket_t fd, short what, void *data)
{
    struct listener *listener = data;

    (void)fd;
    (void)what;
    event_add(listener->acceptable, NULL);
}

static void on_acceptable(evutil_socket_t fd, short what, void *data)
{
    struct listener *listener = data;

    (void)fd;
    (void)what;
    if (!serve_next(listener) && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        if (errno == EMFILE || errno == ENFILE)
            notices_send(&listener->proxy->notices,
                         "the proxy is out of file descriptors; new connections wait until others "
                         "close");
        /* The client stays in the backlog, so the socket would be ready again at once. */
        event_del(listener->acceptable);
        event_add(listener->rested, &(struct timeval){.tv_usec = REST_MICROSECONDS});
    }
}

static bool find_bound(struct listener *listener, int fd)
{
    union socket_address bound = {0};
    socklen_t size = sizeof(bound);
    struct in6_addr address;
    uint16_t port;

    if (getsockname(fd, &bound.any, &size) != 0 ||
        !socket_address_read(&bound.any, &address, &port))
        return false;
    host_target_from_address(&listener->bound, &address, port);
    return true;
}

bool listener_add(struct proxy *proxy, uint32_t kind, int fd, struct error *err)
{
    struct listener *listener = arena_alloc(&proxy->arena, sizeof(*listener));

    if (kind > LISTENER_RELEASE)
        return error_set(err, "the proxy knows no listener of kind %u", kind);
    if (kind == LISTENER_RELEASE) {
        held_calls_add_release(proxy, fd);
        return true;
    }
    if (kind != LISTENER_HELD && kind != LISTENER_SSH_AGENT && !find_bound(listener, fd))
        return error_set(err, "the proxy was given a listener that is not a TCP socket");
    listener->proxy = proxy;
    listener->kind = kind;
    VEC_PUSH(&proxy->arena, &proxy->listeners, listener);
    proxy->redirected |= kind == LISTENER_DIRECT;
    if (kind == LISTENER_DNS || kind == LISTENER_HELD) {
        listener->packets = (kind == LISTENER_DNS ? dns_serve : held_calls_watch)(proxy, fd);
        return true;
    }
    listener->acceptable =
        memory_require(event_new(proxy->events, fd, EV_READ | EV_PERSIST, on_acceptable, listener));
    listener->rested = memory_require(evtimer_new(proxy->events, on_rested, listener));
    if (event_add(listener->acceptable, NULL) != 0)
        return error_set(err, "the proxy cannot watch port %u: %m", listener->bound.port);
    return true;
}

void listener_finish(struct listener *listener)
{
    if (listener->packets) {
        event_del(listener->packets);
        return;
    }
    while (serve_next(listener))
        continue;
    event_del(listener->acceptable);
    event_del(listener->rested);
}
