/* Looks names up without blocking, by /etc/hosts and the servers in /etc/resolv.conf. */
#pragma once

#include <event2/dns.h>
#include <stdbool.h>
#include <stdint.h>

/* Ready for use when zeroed. The files are read at the first lookup, and again if they change. */
struct resolver {
    struct evdns_base *dns;
    uint64_t files_stamp;
};

/*
 * Calls `done` once, perhaps before it returns; `done` frees the answer with evutil_freeaddrinfo.
 * Returns false, with no such call, if no name server can be used.
 */
bool resolver_look_up(struct resolver *resolver, struct event_base *events, const char *name,
                      evdns_getaddrinfo_cb done, void *data);
