/*
 * The way out: judge the host or ask about it, resolve it once, judge each address, connect to one
 * of those, and audit the verdict. Behind a corporate proxy, that one resolves and connects.
 */
#pragma once

#include "proxy/failure.h"
#include "proxy/net/stream.h"

/* Gets either the new stream, which it must adopt, or NULL and the failure. */
typedef void dial_done(void *owner, struct stream *origin, const struct failure *failure);

/*
 * Calls `done` exactly once, from the event loop and never before this returns. A dial always
 * ends by itself and can't be cancelled, so the owner must last until then.
 */
void dial_start(struct proxy *proxy, const struct host_target *target, dial_done *done,
                void *owner);

/*
 * The same for plain HTTP requests that the caller writes itself. Where dial_forwards says so, the
 * stream leads to an upstream proxy and not to the target.
 */
void dial_start_plain(struct proxy *proxy, const struct host_target *target, dial_done *done,
                      void *owner);

/*
 * Whether requests on a stream from dial_start_plain must name their whole URL. If so, they also
 * take `authorization`, unless that is NULL, as Proxy-Authorization. The answer never changes.
 */
bool dial_forwards(const struct proxy *proxy, const struct host_target *target,
                   const char **authorization);
