/*
 * Looks names up by glibc's getaddrinfo, so that they resolve as for any program on the host.
 * That call blocks, so each lookup has a thread, which ends with it and touches nothing else.
 */
#pragma once

#include <event2/event.h>
#include <netdb.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* Ready for use when zeroed. */
struct resolver {
    struct event_base *events;    /* set at the first lookup */
    TAILQ_HEAD(, lookup) lookups; /* oldest first; those past the limit wait for a thread */
    size_t threads;
    uint64_t files_stamp;
};

/* Gets the answer, or NULL and the cause. Both last until this returns. */
typedef void resolver_done(const struct addrinfo *answer, const char *cause, void *data);

/* Calls `done` once, perhaps before it returns. Callers that wait for one name share a lookup. */
void resolver_look_up(struct resolver *resolver, struct event_base *events, const char *name,
                      resolver_done *done, void *data);
