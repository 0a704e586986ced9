#include "proxy/resolver.h"

#include "lib/base/arena.h"
#include "proxy/memory.h"

#include <string.h>
#include <sys/stat.h>

struct waiter {
    resolver_done *done;
    void *data;
};

struct lookup {
    LIST_ENTRY(lookup) link;
    struct arena arena;
    const char *name;
    uint64_t files_stamp;
    VEC(struct waiter) waiters;
};

static const char resolv_conf[] = "/etc/resolv.conf";
static const char hosts_file[] = "/etc/hosts";

/* A number that changes when the file does, as on joining a VPN. */
static uint64_t stamp_of(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return 0;
    return status.st_ino + (uint64_t)status.st_size + (uint64_t)status.st_ctim.tv_sec * 1000000000 +
           (uint64_t)status.st_ctim.tv_nsec;
}

static void read_files(struct evdns_base *dns)
{
    evdns_base_clear_nameservers_and_suspend(dns);
    evdns_base_search_clear(dns);
    evdns_base_clear_host_addresses(dns);
    evdns_base_resolv_conf_parse(dns, DNS_OPTIONS_ALL, resolv_conf);
    evdns_base_resume(dns);
}

static struct evdns_base *new_base(struct event_base *events)
{
    struct evdns_base *dns =
        memory_require(evdns_base_new(events, EVDNS_BASE_DISABLE_WHEN_INACTIVE));

    /* Some servers answer in lower case, and their answers would be taken for forgeries. */
    evdns_base_set_option(dns, "randomize-case:", "0");
    /* A few names with dead servers must not hold up all the others. */
    evdns_base_set_option(dns, "max-inflight:", "1024");
    return dns;
}

static void on_answer(int result, struct evutil_addrinfo *answer, void *data)
{
    struct lookup *lookup = data;
    struct arena arena = lookup->arena;

    LIST_REMOVE(lookup, link);
    VEC_EACH (waiter, &lookup->waiters)
        waiter->done(result, answer, waiter->data);
    if (answer)
        evutil_freeaddrinfo(answer);
    arena_free(&arena);
}

/* A query for each of a burst of connections would overrun the name server. */
static void await_name(struct resolver *resolver, const char *name, struct waiter waiter)
{
    const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};
    struct arena arena = {0};
    struct lookup *lookup;

    LIST_FOREACH(lookup, &resolver->lookups, link)
    if (lookup->files_stamp == resolver->files_stamp && !strcmp(lookup->name, name)) {
        VEC_PUSH(&lookup->arena, &lookup->waiters, waiter);
        return;
    }
    lookup = arena_alloc(&arena, sizeof(*lookup));
    *lookup = (struct lookup){.arena = arena, .files_stamp = resolver->files_stamp};
    lookup->name = arena_strdup(&lookup->arena, name);
    VEC_PUSH(&lookup->arena, &lookup->waiters, waiter);
    LIST_INSERT_HEAD(&resolver->lookups, lookup, link);
    evdns_getaddrinfo(resolver->dns, name, NULL, &hints, on_answer, lookup);
}

bool resolver_look_up(struct resolver *resolver, struct event_base *events, const char *name,
                      resolver_done *done, void *data)
{
    uint64_t stamp = stamp_of(resolv_conf) + stamp_of(hosts_file);

    if (!resolver->dns)
        resolver->dns = new_base(events);
    if (stamp != resolver->files_stamp || evdns_base_count_nameservers(resolver->dns) == 0) {
        read_files(resolver->dns);
        resolver->files_stamp = stamp;
    }
    /* A query with no server to go to would wait for ever. */
    if (evdns_base_count_nameservers(resolver->dns) == 0)
        return false;
    await_name(resolver, name, (struct waiter){done, data});
    return true;
}
