/*
 * Makes `connect` tell the truth to programs that know of no proxy. The kernel would complete their
 * handshake with our listener at once, and every port would look open. So the sandbox's rules drop
 * the first packet, and log it to us. We judge and dial. If that fails, the client gets a reset, as
 * from a closed port. Otherwise the packet is sent again in a form that the rules let through, and
 * the dialled stream waits here until the listener has accepted the client.
 */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/* Takes a LISTENER_HELD, and returns the event that watches it. */
struct event *held_calls_watch(struct proxy *proxy, int fd);

/* Takes a LISTENER_RELEASE. */
void held_calls_add_release(struct proxy *proxy, int fd);

/* A stream that was dialled for a client of that address and port, or NULL. */
struct stream *held_calls_take(struct proxy *proxy, const struct host_target *called);
