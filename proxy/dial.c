#include "proxy/dial.h"

#include "lib/base/io.h"
#include "proxy/memory.h"
#include "proxy/socket_address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    ADDRESS_SECONDS = 3, /* while there is another address to try */
    LAST_ADDRESS_SECONDS = 30,
};

struct dial {
    struct proxy *proxy;
    struct host_target target;
    struct arena arena;
    address_list permitted;
    size_t tried;
    int fd;
    int code; /* the errno that best explains the attempts so far */
    struct failure failure;
    dial_done *done;
    void *owner;
};

static void try_next(struct dial *dial);

/* Hands over the socket, or the failure if there is none. */
static void finish(struct dial *dial)
{
    if (dial->fd >= 0)
        dial->done(dial->owner, stream_new(dial->proxy->events, dial->fd), NULL);
    else
        dial->done(dial->owner, NULL, &dial->failure);
    arena_free(&dial->arena);
    free(dial);
}

static void fail_to_connect(struct dial *dial, int code)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(&dial->failure, FAILURE_CONNECT, "cannot connect to %s: %s",
                host_target_format(host, &dial->target, 0), strerror(code));
    dial->failure.code = code;
    finish(dial);
}

static void fail_to_resolve(struct dial *dial, const char *cause)
{
    failure_set(&dial->failure, FAILURE_LOOKUP, "cannot resolve %s: %s", dial->target.name, cause);
    finish(dial);
}

static void give_up_address(struct dial *dial, int code)
{
    /* That this machine lacks IPv6 says less than what became of the other attempts. */
    if (!dial->code || (code != ENETUNREACH && code != EADDRNOTAVAIL && code != EAFNOSUPPORT))
        dial->code = code;
    io_close(&dial->fd);
}

static void on_connected(evutil_socket_t fd, short what, void *data)
{
    struct dial *dial = data;
    int code = ETIMEDOUT;
    socklen_t size = sizeof(code);

    if ((what & EV_WRITE) && getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size) != 0)
        code = errno;
    if (code == 0) {
        finish(dial);
    } else {
        give_up_address(dial, code);
        try_next(dial);
    }
}

static void try_next(struct dial *dial)
{
    while (dial->tried < dial->permitted.count) {
        union socket_address peer;
        socklen_t size =
            socket_address_make(&peer, &dial->permitted.items[dial->tried++], dial->target.port);
        struct timeval patience = {
            .tv_sec = dial->tried < dial->permitted.count ? ADDRESS_SECONDS : LAST_ADDRESS_SECONDS};

        dial->fd = socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (dial->fd >= 0 && (connect(dial->fd, &peer.any, size) == 0 || errno == EINPROGRESS) &&
            event_base_once(dial->proxy->events, dial->fd, EV_WRITE, on_connected, dial,
                            &patience) == 0)
            return;
        give_up_address(dial, errno);
    }
    fail_to_connect(dial, dial->code);
}

static void dial_permitted(struct dial *dial, const struct in6_addr *addresses, size_t count)
{
    struct host_verdict first = {0};
    address_list own = {0};

    if (!socket_address_list_own(&own, &dial->arena)) {
        fail_to_connect(dial, errno);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct host_verdict verdict =
            host_rules_judge_address(&dial->proxy->rules, &dial->target, &addresses[i], &own);
        if (i == 0 || (verdict.outcome == HOST_ALLOWED && !dial->permitted.count))
            first = verdict;
        if (verdict.outcome == HOST_ALLOWED)
            VEC_PUSH(&dial->arena, &dial->permitted, addresses[i]);
    }
    if (dial->permitted.count) {
        audit_verdict(&dial->proxy->audit, &dial->proxy->rules, &dial->target, &first);
        try_next(dial);
    } else {
        failure_refuse(&dial->failure, dial->proxy, &dial->target, &first);
        finish(dial);
    }
}

static void on_resolved(int result, struct evutil_addrinfo *answer, void *data)
{
    struct dial *dial = data;
    address_list found = {0};
    struct in6_addr address;

    for (const struct evutil_addrinfo *each = answer; each; each = each->ai_next)
        if (socket_address_read(each->ai_addr, &address, NULL))
            VEC_PUSH(&dial->arena, &found, address);
    if (answer)
        evutil_freeaddrinfo(answer);
    if (found.count)
        dial_permitted(dial, found.items, found.count);
    else if (result == EVUTIL_EAI_NONAME)
        fail_to_resolve(dial, "no such host");
    else
        fail_to_resolve(dial, "the name servers gave no address");
}

static void begin(evutil_socket_t fd, short what, void *data)
{
    struct dial *dial = data;
    struct proxy *proxy = dial->proxy;
    struct host_verdict verdict = host_rules_judge(&proxy->rules, &dial->target);
    struct in6_addr known[2];
    size_t count = host_target_addresses(known, &dial->target);

    (void)fd;
    (void)what;
    if (verdict.outcome != HOST_ALLOWED) {
        failure_refuse(&dial->failure, proxy, &dial->target, &verdict);
        finish(dial);
    } else if (count) {
        dial_permitted(dial, known, count);
    } else if (!resolver_look_up(&proxy->resolver, proxy->events, dial->target.name, on_resolved,
                                 dial)) {
        fail_to_resolve(dial, "no name server of /etc/resolv.conf can be used");
    }
}

void dial_start(struct proxy *proxy, const struct host_target *target, dial_done *done, void *owner)
{
    struct dial *dial = memory_new(sizeof(*dial));

    *dial =
        (struct dial){.proxy = proxy, .target = *target, .fd = -1, .done = done, .owner = owner};
    if (event_base_once(proxy->events, -1, EV_TIMEOUT, begin, dial, NULL) != 0)
        memory_exhausted();
}

void dial_start_plain(struct proxy *proxy, const struct host_target *target, dial_done *done,
                      void *owner)
{
    dial_start(proxy, target, done, owner);
}

bool dial_forwards(const struct proxy *proxy, const struct host_target *target,
                   const char **authorization)
{
    (void)proxy, (void)target;
    *authorization = NULL;
    return false;
}
