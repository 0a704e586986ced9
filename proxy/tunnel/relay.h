/* Carries bytes both ways between a client and its origin, unread and with no time limit. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/*
 * Takes both streams, with whatever they have queued. If the target is a name and the client
 * starts with TLS, its hello is held back until it is known to name no other host.
 */
void relay_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                 const struct host_target *target);
