#include "proxy/net/connect.h"

#include "lib/base/io.h"
#include "proxy/memory.h"
#include "proxy/net/socket_address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    ADDRESS_SECONDS = 3, /* while there is another address to try */
    LAST_ADDRESS_SECONDS = 30,
};

struct attempt {
    struct proxy *proxy;
    struct host_target target;
    struct arena arena;
    address_list addresses;
    size_t tried;
    int fd;
    int code; /* the errno that best explains the attempts so far */
    struct failure failure;
    connect_screen *screen;
    dial_done *done;
    void *owner;
};

static void try_next(struct attempt *attempt);

/* Hands over the socket, or the failure if there is none. */
static void finish(struct attempt *attempt)
{
    if (attempt->fd >= 0)
        attempt->done(attempt->owner, stream_new(attempt->proxy->events, attempt->fd), NULL);
    else
        attempt->done(attempt->owner, NULL, &attempt->failure);
    arena_free(&attempt->arena);
    free(attempt);
}

static void fail_to_connect(struct attempt *attempt, int code)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(&attempt->failure, FAILURE_CONNECT, "cannot connect to %s: %s",
                host_target_format(host, &attempt->target, 0), strerror(code));
    attempt->failure.code = code;
    finish(attempt);
}

static void fail_to_resolve(struct attempt *attempt, const char *cause)
{
    failure_set(&attempt->failure, FAILURE_LOOKUP, "cannot resolve %s: %s", attempt->target.name,
                cause);
    finish(attempt);
}

static void give_up_address(struct attempt *attempt, int code)
{
    /* That this machine lacks IPv6 says less than what became of the other attempts. */
    if (!attempt->code || (code != ENETUNREACH && code != EADDRNOTAVAIL && code != EAFNOSUPPORT))
        attempt->code = code;
    io_close(&attempt->fd);
}

static void on_connected(evutil_socket_t fd, short what, void *data)
{
    struct attempt *attempt = data;
    int code = ETIMEDOUT;
    socklen_t size = sizeof(code);

    if ((what & EV_WRITE) && getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size) != 0)
        code = errno;
    if (code == 0) {
        finish(attempt);
    } else {
        give_up_address(attempt, code);
        try_next(attempt);
    }
}

static void try_next(struct attempt *attempt)
{
    while (attempt->tried < attempt->addresses.count) {
        union socket_address peer;
        socklen_t size = socket_address_make(&peer, &attempt->addresses.items[attempt->tried++],
                                             attempt->target.port);
        struct timeval patience = {.tv_sec = attempt->tried < attempt->addresses.count
                                                 ? ADDRESS_SECONDS
                                                 : LAST_ADDRESS_SECONDS};

        attempt->fd = socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (attempt->fd >= 0 &&
            (connect(attempt->fd, &peer.any, size) == 0 || errno == EINPROGRESS) &&
            event_base_once(attempt->proxy->events, attempt->fd, EV_WRITE, on_connected, attempt,
                            &patience) == 0)
            return;
        give_up_address(attempt, errno);
    }
    fail_to_connect(attempt, attempt->code);
}

static void try_addresses(struct attempt *attempt)
{
    if (attempt->screen)
        attempt->screen(attempt->owner, &attempt->addresses, &attempt->failure);
    if (attempt->addresses.count)
        try_next(attempt);
    else
        finish(attempt);
}

static void on_resolved(const struct addrinfo *answer, const char *cause, void *data)
{
    struct attempt *attempt = data;
    struct in6_addr address;

    for (const struct addrinfo *each = answer; each; each = each->ai_next)
        if (socket_address_read(each->ai_addr, &address, NULL))
            VEC_PUSH(&attempt->arena, &attempt->addresses, address);
    if (attempt->addresses.count)
        try_addresses(attempt);
    else
        fail_to_resolve(attempt, cause ?: "it has no address");
}

void connect_start(struct proxy *proxy, const struct host_target *target, connect_screen *screen,
                   dial_done *done, void *owner)
{
    struct attempt *attempt = memory_new(sizeof(*attempt));
    struct in6_addr known[2];
    size_t count = host_target_addresses(known, target);

    *attempt = (struct attempt){.proxy = proxy,
                                .target = *target,
                                .fd = -1,
                                .screen = screen,
                                .done = done,
                                .owner = owner};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&attempt->arena, &attempt->addresses, known[i]);
    if (count)
        try_addresses(attempt);
    else
        resolver_look_up(&proxy->resolver, proxy->events, attempt->target.name, on_resolved,
                         attempt);
}
