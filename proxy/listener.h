/* Accepts clients and hands each to the protocol of its listener. */
#pragma once

#include "lib/wire/proxy.h"
#include "proxy/proxy.h"

/* Takes a listening socket, and serves it for as long as the event loop runs. */
bool listener_add(struct proxy *proxy, uint32_t kind, int fd, struct error *err);

/* Serves the clients that have connected already, and takes no more. */
void listener_finish(struct listener *listener);
