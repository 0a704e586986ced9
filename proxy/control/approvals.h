/* Connections to unlisted hosts that wait for an approval, and the approvals that last. */
#pragma once

#include "lib/host/host_rules.h"

#include <sys/queue.h>

struct proxy;

/* Ready for use when zeroed. */
struct approvals {
    LIST_HEAD(, question) questions;
    VEC(struct approved_host) approved; /* for the session, or for a time */
    struct event *ticker;               /* looks for those whose time is up; NULL until needed */
    VEC(struct host_target) let_through;
    bool over;
};

struct approvals_answer {
    enum {
        APPROVALS_REFUSED,
        APPROVALS_APPROVED,
        APPROVALS_MOOT, /* the rules have changed, and now settle it */
    } outcome;
    const char *text; /* what became of the request */
};

typedef void approvals_done(void *owner, const struct approvals_answer *answer);

/* Whether this host is one to ask about: unlisted, and not known to be out of bounds. */
bool approvals_is_due(const struct proxy *proxy, const struct host_target *target);

/* Calls `done` once, perhaps before it returns. Those who want one host share one request. */
void approvals_start(struct proxy *proxy, const struct host_target *target, approvals_done *done,
                     void *owner);

/* Tells the session, once for each host, that network.unlisted = "log" has let it be reached. */
void approvals_note_let_through(struct proxy *proxy, const struct host_target *target);

/* After new rules: withdraws the requests that they settle. */
void approvals_review(struct proxy *proxy);

/* At the session's end: withdraws all, and asks no more. */
void approvals_finish(struct proxy *proxy);
