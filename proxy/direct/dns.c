#include "proxy/direct/dns.h"

#include "proxy/failure.h"
#include "proxy/memory.h"

#include <event2/dns_struct.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    /* Go takes an empty answer with neither for a referral. */
    FLAGS_AUTHORITATIVE_RECURSIVE = 0x0480,
    LIFE_SECONDS = 60,
};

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

static int give(struct evdns_server_request *request, int type, const void *address)
{
    const struct evdns_server_question *question = request->questions[0];

    if (question->type == type &&
        evdns_server_request_add_reply(request, EVDNS_ANSWER_SECTION, question->name, type,
                                       EVDNS_CLASS_INET, LIFE_SECONDS,
                                       type == EVDNS_TYPE_A ? 4 : 16, 0, address) != 0)
        return DNS_ERR_SERVERFAILED;
    return DNS_ERR_NONE;
}

static int give_loopback(struct evdns_server_request *request)
{
    if (request->questions[0]->type == EVDNS_TYPE_AAAA)
        return give(request, EVDNS_TYPE_AAAA, &in6addr_loopback);
    return give(request, EVDNS_TYPE_A, &(in_addr_t){htonl(INADDR_LOOPBACK)});
}

static int give_stand_in(struct evdns_server_request *request, struct proxy *proxy,
                         const struct host_target *host)
{
    struct failure failure;
    struct in_addr address;

    if (request->questions[0]->type != EVDNS_TYPE_A)
        return DNS_ERR_NONE;
    if (!proxy->redirected)
        failure_set(&failure, FAILURE_LOOKUP,
                    "%s can be reached only by the proxy variables: this kernel gives the sandbox "
                    "no NAT; ask an admin to load the modules nft_chain_nat and nft_redir",
                    host->name);
    else if (stand_ins_assign(&proxy->stand_ins, &proxy->arena, host->name, &address))
        return give(request, EVDNS_TYPE_A, &address);
    else
        failure_set(&failure, FAILURE_LOOKUP,
                    "cannot resolve more than %d names in one sandbox; use the proxy variables",
                    STAND_IN_LIMIT);
    notices_send(&proxy->notices, failure.text);
    return DNS_ERR_SERVERFAILED;
}

static int answer(struct evdns_server_request *request, const struct stub *stub)
{
    struct host_target host;
    struct failure failure;

    if (request->nquestions != 1)
        return DNS_ERR_FORMAT;
    const struct evdns_server_question *question = request->questions[0];
    if (question->dns_question_class != EVDNS_CLASS_INET)
        return DNS_ERR_NOTIMPL;
    if (!host_target_parse(&host, question->name, strlen(question->name), 1) || host.is_address)
        return DNS_ERR_NOTEXIST;
    host.port = 0;
    if (is_own(stub, &host))
        return give_loopback(request);

    struct host_verdict verdict = host_rules_judge_any_port(&stub->proxy->rules, &host);
    if (verdict.outcome == HOST_ALLOWED)
        return give_stand_in(request, stub->proxy, &host);
    /* The other types come along with this one, or are probes that clients can do without. */
    if (question->type == EVDNS_TYPE_A)
        failure_refuse(&failure, stub->proxy, &host, &verdict);
    return DNS_ERR_NOTEXIST;
}

static void on_query(struct evdns_server_request *request, void *data)
{
    request->flags |= FLAGS_AUTHORITATIVE_RECURSIVE;
    if (evdns_server_request_respond(request, answer(request, data)) < 0)
        evdns_server_request_drop(request);
}

struct evdns_server_port *dns_serve(struct proxy *proxy, int fd)
{
    struct stub *stub = arena_alloc(&proxy->arena, sizeof(*stub));

    stub->proxy = proxy;
    uname(&stub->machine);
    return memory_require(evdns_add_server_port_with_base(proxy->events, fd, 0, on_query, stub));
}
