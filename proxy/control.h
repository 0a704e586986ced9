/* The proxy's side of lib/wire/proxy.h. */
#pragma once

#include "proxy/proxy.h"

/*
 * Reads rules and listeners up to PROXY_SERVE, then serves until the socket has closed and the
 * last connection is over.
 * No client is accepted before the last rule is known. False for a message that makes no sense.
 */
bool control_run(struct proxy *proxy, int socket, struct error *err);
