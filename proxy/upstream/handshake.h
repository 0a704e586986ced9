/* What is said to a corporate proxy before a connection to it is of use. */
#pragma once

#include "proxy/net/dial.h"
#include "proxy/upstream/upstream.h"

/*
 * Takes a new stream to the parent, and calls `done` once, perhaps before it returns. The stream
 * that `done` gets leads to the target, or for `plain` to the parent, which is then verified.
 */
void upstream_shake_hands(struct proxy *proxy, const struct parent *parent, struct stream *stream,
                          const struct host_target *target, bool plain, dial_done *done,
                          void *owner);

/* Sets the failure for a target that its parent keeps us from, and tells the command's stderr. */
void upstream_fail(struct failure *failure, struct proxy *proxy, const struct host_target *target,
                   const char *cause);
