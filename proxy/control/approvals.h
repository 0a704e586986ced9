/* Connections to unlisted hosts that wait for an approval, and the approvals that last. */
#pragma once

#include "lib/host/host_rules.h"

#include <sys/queue.h>

struct proxy;

/* Ready for use when zeroed. */
struct asking {
    LIST_HEAD(, question) questions;
    VEC(struct approved_host) approved; /* for the session */
    bool over;
};

struct asking_answer {
    enum {
        ASKING_REFUSED,
        ASKING_APPROVED,
        ASKING_MOOT, /* the rules have changed, and now settle it */
    } outcome;
    const char *text; /* what became of the request */
};

typedef void asking_done(void *owner, const struct asking_answer *answer);

/* Whether this host is one to ask about: unlisted, and not known to be out of bounds. */
bool asking_is_due(const struct proxy *proxy, const struct host_target *target);

/* Calls `done` once, perhaps before it returns. Those who want one host share one request. */
void asking_start(struct proxy *proxy, const struct host_target *target, asking_done *done,
                  void *owner);

/* After new rules: withdraws the requests that they settle. */
void asking_review(struct proxy *proxy);

/* At the session's end: withdraws all, and asks no more. */
void asking_finish(struct proxy *proxy);
