#include "proxy/direct/held_calls.h"

#include "lib/wire/held_calls.h"
#include "proxy/control/clients.h"
#include "proxy/direct/syn.h"
#include "proxy/memory.h"
#include "proxy/net/connection_table.h"
#include "proxy/net/dial.h"
#include "proxy/tunnel.h"

#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALL_LIMIT = 1024, /* further ones are let through, and judged once they are connected */
    BATCH = 64,
    ARRIVAL_SECONDS = 2, /* a client that has not come by then has given up */
};

struct held_call {
    struct proxy *proxy;
    struct syn syn;
    struct host_target called; /* by address */
    struct host_target meant;  /* by name, where the address stands for one */
    struct stream *origin;     /* once it is dialled */
    LIST_ENTRY(held_call) siblings;
};

struct held_calls {
    int raw_sockets[2]; /* for IPv6, and for IPv4 */
    size_t count;
    LIST_HEAD(, held_call) calls;
};

static struct held_calls *state_of(struct proxy *proxy)
{
    if (!proxy->held_calls) {
        proxy->held_calls = arena_alloc(&proxy->arena, sizeof(*proxy->held_calls));
        *proxy->held_calls = (struct held_calls){.raw_sockets = {-1, -1}};
    }
    return proxy->held_calls;
}

static int raw_socket_for(const struct proxy *proxy, const struct syn *syn)
{
    return proxy->held_calls->raw_sockets[syn->is_ipv4];
}

/* Returns its stream, or NULL. */
static struct stream *forget(struct held_call *call)
{
    struct stream *origin = call->origin;

    call->proxy->held_calls->count--;
    LIST_REMOVE(call, siblings);
    free(call);
    return origin;
}

/* Nothing is read from the origin yet, so this is its deadline or a change of policy. */
static void give_up(void *data)
{
    stream_free(forget(data));
}

static void on_dialled(void *data, struct stream *origin, const struct failure *failure)
{
    struct held_call *call = data;
    int raw_socket = raw_socket_for(call->proxy, &call->syn);

    if (!origin) {
        tunnel_report_failure(call->proxy, &call->meant, failure);
        syn_refuse(&call->syn, raw_socket);
        forget(call);
        return;
    }
    call->origin = origin;
    stream_adopt(origin, give_up, call);
    stream_set_deadline(origin, ARRIVAL_SECONDS);
    syn_release(&call->syn, raw_socket, HELD_RELEASE_TTL);
}

/* A parent proxy may take no CONNECT to port 80, so there only a request can be tried. */
static bool needs_request(const struct proxy *proxy, const struct host_target *target)
{
    const char *authorization;

    return !target->is_address && target->port == HTTP_PORT &&
           host_rules_judge(&proxy->rules, target).outcome == HOST_ALLOWED &&
           dial_forwards(proxy, target, &authorization);
}

static void dial_for(void *data)
{
    struct held_call *call = data;
    struct failure failure;

    if (tunnel_admits(call->proxy, &call->meant, &failure))
        dial_start(call->proxy, &call->meant, on_dialled, call);
    else
        on_dialled(call, NULL, &failure);
}

static void take_syn(struct proxy *proxy, const struct syn *syn)
{
    struct held_calls *held = proxy->held_calls;
    struct held_call made = {.proxy = proxy, .syn = *syn};
    struct held_call *call;
    struct in6_addr address;
    uint16_t port;

    LIST_FOREACH(call, &held->calls, siblings)
    {
        if (syn_is_same(&call->syn, syn))
            return;
    }
    syn_destination(syn, &address, &port);
    if (!port) {
        syn_refuse(syn, raw_socket_for(proxy, syn));
        return;
    }
    host_target_from_address(&made.called, &address, port);
    made.meant = made.called;
    fake_addresses_restore(&proxy->fake_addresses, &made.meant);
    connection_table_name_ftp_server(proxy, &made.meant);
    made.meant.client_port = syn_source_port(syn);
    if (held->count == CALL_LIMIT || needs_request(proxy, &made.meant)) {
        syn_release(syn, raw_socket_for(proxy, syn), HELD_RELEASE_TTL);
        return;
    }
    call = memory_new(sizeof(*call));
    *call = made;
    held->count++;
    LIST_INSERT_HEAD(&held->calls, call, siblings);
    clients_identify(proxy, call->meant.client_port, dial_for, call);
}

/* The rule has the kernel send one message for each packet, and at once. */
static void take_message(struct proxy *proxy, const uint8_t *bytes, size_t length)
{
    struct nlattr attribute;
    struct syn syn;

    for (size_t at = NLMSG_SPACE(sizeof(struct nfgenmsg)); at + sizeof(attribute) <= length;
         at += NLMSG_ALIGN(attribute.nla_len)) {
        memcpy(&attribute, bytes + at, sizeof(attribute));
        if (attribute.nla_len < sizeof(attribute) || attribute.nla_len > length - at)
            return;
        if (attribute.nla_type == NFULA_PAYLOAD &&
            syn_read(&syn, bytes + at + sizeof(attribute), attribute.nla_len - sizeof(attribute)))
            take_syn(proxy, &syn);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *data)
{
    uint8_t bytes[1024];

    (void)what;
    for (int i = 0; i < BATCH; i++) {
        ssize_t length = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
        if (length <= 0)
            return;
        take_message(data, bytes, (size_t)length);
    }
}

struct event *held_calls_watch(struct proxy *proxy, int fd)
{
    struct event *event =
        memory_require(event_new(proxy->events, fd, EV_READ | EV_PERSIST, on_readable, proxy));

    state_of(proxy);
    if (event_add(event, NULL) != 0)
        memory_exhausted();
    return event;
}

void held_calls_add_release(struct proxy *proxy, int fd)
{
    int family = AF_UNSPEC;

    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof(family)});
    state_of(proxy)->raw_sockets[family == AF_INET] = fd;
}

/* NAT may have changed the client's port, and one stream to that address is as good as another. */
struct stream *held_calls_take(struct proxy *proxy, const struct host_target *called)
{
    struct held_call *call;

    LIST_FOREACH(call, &state_of(proxy)->calls, siblings)
    {
        if (call->origin && host_target_equal(&call->called, called))
            return forget(call);
    }
    return NULL;
}
