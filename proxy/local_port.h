/* A port on the sandbox's loopback that stands for the same port on the host's. */
#pragma once

#include "proxy/proxy.h"
#include "proxy/stream.h"

/* Takes a new client, which called `called`. If the host has nothing there, it gets a reset. */
void local_port_serve(struct proxy *proxy, struct stream *client, const struct host_target *called);
