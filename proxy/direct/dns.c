#include "proxy/direct/dns.h"

#include "proxy/direct/query.h"
#include "proxy/failure.h"
#include "proxy/memory.h"
#include "proxy/net/socket_address.h"

#include <event2/event.h>
#include <string.h>
#include <sys/utsname.h>

struct stub {
    struct proxy *proxy;
    struct utsname machine;
};

/* Servers bind to these, and sudo and Java look up the machine's name as they start. */
static bool is_own(const struct stub *stub, const struct host_target *host)
{
    const char *machine = stub->machine.nodename;
    size_t length = strlen(host->name);

    return host_target_is_localhost(host) || host_target_is_below(host, "localhost") ||
           (!strncasecmp(host->name, machine, length) &&
            (!machine[length] || length == strcspn(machine, ".")));
}

static enum query_code give_stand_in(struct query *query, struct proxy *proxy)
{
    const char *name = query->host.name;
    struct failure failure;
    struct in_addr address;

    if (query->type != QUERY_TYPE_A)
        return QUERY_GOOD;
    if (!proxy->redirected) {
        failure_set(&failure, FAILURE_LOOKUP,
                    "%s can be reached only by the proxy variables: this kernel gives the sandbox "
                    "no NAT; ask an admin to load the modules nft_chain_nat and nft_redir",
                    name);
    } else if (fake_addresses_assign(&proxy->fake_addresses, &proxy->arena, name, &address)) {
        query_give(query, QUERY_TYPE_A, &address);
        return QUERY_GOOD;
    } else {
        failure_set(&failure, FAILURE_LOOKUP,
                    "cannot resolve more than %d names in one sandbox; use the proxy variables",
                    FAKE_ADDRESS_LIMIT);
    }
    notices_send(&proxy->notices, failure.text);
    return QUERY_FAILED;
}

static enum query_code answer(struct query *query, const struct stub *stub)
{
    struct failure failure;

    if (is_own(stub, &query->host)) {
        query_give(query, QUERY_TYPE_A, &(in_addr_t){htonl(INADDR_LOOPBACK)});
        query_give(query, QUERY_TYPE_AAAA, &in6addr_loopback);
        return QUERY_GOOD;
    }
    struct host_verdict verdict = host_rules_judge_any_port(&stub->proxy->rules, &query->host);
    /* A lookup asks nobody, and goes nowhere. The connection that follows does. */
    if (verdict.outcome == HOST_ALLOWED ||
        (verdict.outcome == HOST_UNLISTED && stub->proxy->rules.asks))
        return give_stand_in(query, stub->proxy);
    /* The other types come along with this one, or are probes that clients can do without. */
    if (query->type == QUERY_TYPE_A)
        failure_refuse(&failure, stub->proxy, &query->host, &verdict);
    return QUERY_NO_SUCH_NAME;
}

static void on_readable(evutil_socket_t fd, short what, void *data)
{
    union socket_address client;
    socklen_t size = sizeof(client);
    struct query query;
    ssize_t got =
        recvfrom(fd, query.packet, sizeof(query.packet), MSG_DONTWAIT, &client.any, &size);

    (void)what;
    query.length = got > 0 ? (size_t)got : 0;
    enum query_code code = query_read(&query);
    if (code == QUERY_IGNORED)
        return;
    query_finish(&query, code == QUERY_GOOD ? answer(&query, data) : code);
    sendto(fd, query.packet, query.length, MSG_DONTWAIT, &client.any, size);
}

struct event *dns_serve(struct proxy *proxy, int fd)
{
    struct stub *stub = arena_alloc(&proxy->arena, sizeof(*stub));
    struct event *readable =
        memory_require(event_new(proxy->events, fd, EV_READ | EV_PERSIST, on_readable, stub));

    stub->proxy = proxy;
    uname(&stub->machine);
    if (event_add(readable, NULL) != 0)
        memory_exhausted();
    return readable;
}
