/* Opens up a tunnel whose requests must be seen: finds out what it speaks, and ends its TLS. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/* Why the target's TLS must be left as it is, or NULL. */
const char *intercept_obstacle(const struct proxy *proxy, const struct host_target *target);

/* Takes both streams. What is not HTTP is relayed unread if the rewrite permits, else refused. */
void intercept_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                     const struct host_target *target);
