/*
 * git.push for one exchange. The origin hears nothing of a push, not even its head, until the list
 * of refs at the start of its body has been read and allowed. The objects behind that then stream
 * through. A refused push is read to its end and dropped, because git looks for an answer only
 * then, and gets the report that a server would give.
 */
#pragma once

#include "proxy/rewrite/exchange.h"

/* Whether git.push is set, and nothing but ssh may go to the target unread. */
bool push_guards(const struct proxy *proxy, const struct host_target *target);

/* Judges the request's head. Sets rewrite->push if its body must be judged too. */
bool push_begin(struct rewrite *rewrite, struct failure *failure);

/* These three take a rewrite that is no push as well. */

bool push_withholds_head(const struct rewrite *rewrite);
/* Replaces a piece of the body by what may be sent. */
bool push_take_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                    struct failure *failure);
void push_end(struct rewrite *rewrite);
