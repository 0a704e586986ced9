#include "proxy/resolver.h"

#include "proxy/memory.h"

#include <sys/stat.h>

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

bool resolver_look_up(struct resolver *resolver, struct event_base *events, const char *name,
                      evdns_getaddrinfo_cb done, void *data)
{
    const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};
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
    evdns_getaddrinfo(resolver->dns, name, NULL, &hints, done, data);
    return true;
}
