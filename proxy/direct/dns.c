#include "proxy/direct/dns.h"

#include "proxy/control/clients.h"
#include "proxy/direct/query.h"
#include "proxy/failure.h"
#include "proxy/memory.h"
#include "proxy/net/socket_address.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

struct stub {
    struct proxy *proxy;
    struct utsname machine;
};

struct lookup {
    const struct stub *stub;
    int fd;
    union socket_address client;
    socklen_t size;
    struct query query;
    enum query_code code;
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

/* A lookup asks nobody, and goes nowhere. The connection that follows does. */
static bool is_refused(const struct stub *stub, const struct host_target *host,
                       struct host_verdict *verdict)
{
    const struct host_rules *rules = &stub->proxy->rules;

    *verdict = host_rules_judge_any_port(rules, host);
    return verdict->outcome != HOST_ALLOWED && !(verdict->outcome == HOST_UNLISTED && rules->asks);
}

static enum query_code answer(struct query *query, const struct stub *stub)
{
    struct host_verdict verdict;
    struct failure failure;

    if (is_own(stub, &query->host)) {
        query_give(query, QUERY_TYPE_A, &(in_addr_t){htonl(INADDR_LOOPBACK)});
        query_give(query, QUERY_TYPE_AAAA, &in6addr_loopback);
        return QUERY_GOOD;
    }
    if (!is_refused(stub, &query->host, &verdict))
        return give_stand_in(query, stub->proxy);
    /* The other types come along with this one, or are probes that clients can do without. */
    if (query->type == QUERY_TYPE_A)
        failure_refuse(&failure, stub->proxy, &query->host, &verdict);
    return QUERY_NO_SUCH_NAME;
}

/* Frees the lookup. */
static void reply(void *data)
{
    struct lookup *lookup = data;
    struct query *query = &lookup->query;

    if (lookup->code != QUERY_IGNORED) {
        query_finish(query,
                     lookup->code == QUERY_GOOD ? answer(query, lookup->stub) : lookup->code);
        sendto(lookup->fd, query->packet, query->length, MSG_DONTWAIT, &lookup->client.any,
               lookup->size);
    }
    free(lookup);
}

static void on_readable(evutil_socket_t fd, short what, void *data)
{
    const struct stub *stub = data;
    struct lookup *lookup = memory_new(sizeof(*lookup));
    struct query *query = &lookup->query;
    struct host_verdict verdict;
    struct in6_addr address;

    (void)what;
    *lookup = (struct lookup){.stub = stub, .fd = fd, .size = sizeof(lookup->client)};
    ssize_t got = recvfrom(fd, query->packet, sizeof(query->packet), MSG_DONTWAIT,
                           &lookup->client.any, &lookup->size);
    query->length = got > 0 ? (size_t)got : 0;
    lookup->code = query_read(query);
    /* A refusal is told to the command that asked, and is on record with its program. */
    if (lookup->code == QUERY_GOOD && query->type == QUERY_TYPE_A && !is_own(stub, &query->host) &&
        is_refused(stub, &query->host, &verdict) &&
        socket_address_read(&lookup->client.any, &address, &query->host.client_port))
        clients_identify(stub->proxy, query->host.client_port, reply, lookup);
    else
        reply(lookup);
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
