/*
 * Keeps one exchange in step with secrets that change. A request waits for a value that a command
 * is fetching. One that is under way ends if a secret that it has used is taken away, and its
 * response is searched for values that are newer than it.
 */
#pragma once

#include "proxy/rewrite/rewrite.h"

/* Ready for use when zeroed. */
struct rotation {
    struct command_waiter waiter; /* the caller sets `wake` and `owner` */

    /* Private to rotation.c. */
    unsigned long endings;         /* of commands' runs, when the request came */
    struct generation *generation; /* in which the request was rewritten */
    unsigned long followed;        /* the number of the last one that it was checked against */
};

enum rotation_state {
    ROTATION_READY, /* rewrite_request is due now */
    ROTATION_WAITING,
    ROTATION_REFUSED,
};

/* To be called until it no longer says ROTATION_WAITING. */
enum rotation_state rotation_admit(struct rotation *rotation, struct rewrite *rewrite,
                                   const struct http_message *request, struct failure *failure);

/* Whether an exchange under way must wait for the proxy to take in other sessions' values. */
bool rotation_pauses(struct rotation *rotation, struct rewrite *rewrite);

/* After that, and before any further bytes of the exchange move, in either direction. */
bool rotation_follow(struct rotation *rotation, struct rewrite *rewrite, struct failure *failure);

/* After rewrite_free. */
void rotation_clear(struct rotation *rotation);
