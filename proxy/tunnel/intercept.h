/* Opens up a tunnel whose requests must be seen: finds out what it speaks, and ends its TLS. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/tunnel/obstacle.h"

/* Takes both streams. What is not HTTP is relayed unread if the rewrite permits, else refused. */
void intercept_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                     const struct host_target *target);
