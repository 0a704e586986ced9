/* The only way out: judge the host, resolve it once, judge each address, connect to one of those.
 */
#pragma once

#include "proxy/failure.h"
#include "proxy/stream.h"

/* Gets either the new stream, which it must adopt, or NULL and the failure. */
typedef void dial_done(void *owner, struct stream *origin, const struct failure *failure);

/*
 * Calls `done` exactly once, from the event loop and never before this returns. A dial always
 * ends by itself and can't be cancelled, so the owner must last until then.
 */
void dial_start(struct proxy *proxy, const struct host_target *target, dial_done *done,
                void *owner);
