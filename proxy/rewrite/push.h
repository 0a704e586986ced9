/*
 * git.push for one exchange. The origin hears nothing of a push, not even its head, until the list
 * of refs at the start of its body has been read and allowed. The objects behind that then stream
 * through. A refused push is read to its end and dropped, because git looks for an answer only
 * then, and gets the report that a server would give.
 */
#pragma once

#include "proxy/rewrite/exchange.h"

/* Whether git.push is set, and only the server's greeting can let a connection go unread. */
bool push_guards(const struct proxy *proxy, const struct host_target *target);

/* For a guarded target: whether a greeting does, in ssh or in another protocol. */
bool push_permits_greeting(const struct proxy *proxy, const struct host_target *target,
                           bool is_ssh);

/* The end of a refusal: how policy could let that connection through, or "". */
const char *push_remedy(const struct proxy *proxy, const struct host_target *target, bool is_ssh,
                        struct arena *arena);

/* Judges the request's head. Sets rewrite->push if its body must be judged too. */
bool push_begin(struct rewrite *rewrite, struct failure *failure);

/* These three take a rewrite that is no push as well. */

bool push_withholds_head(const struct rewrite *rewrite);
/* Replaces a piece of the body by what may be sent. */
bool push_take_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                    struct failure *failure);
void push_end(struct rewrite *rewrite);
