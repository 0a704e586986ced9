/* Looks names up without blocking, by /etc/hosts and the servers in /etc/resolv.conf. */
#pragma once

#include <event2/dns.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Ready for use when zeroed. The files are read at the first lookup, and again if they change. */
struct resolver {
    struct evdns_base *dns;
    uint64_t files_stamp;
    LIST_HEAD(, lookup) lookups; /* those under way */
};

/* `result` is as from evutil_getaddrinfo. The answer lasts until this returns. */
typedef void resolver_done(int result, const struct evutil_addrinfo *answer, void *data);

/*
 * Calls `done` once, perhaps before it returns. Callers that wait for one name share a query.
 * Returns false, with no such call, if no name server can be used.
 */
bool resolver_look_up(struct resolver *resolver, struct event_base *events, const char *name,
                      resolver_done *done, void *data);
