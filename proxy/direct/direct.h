/* Connections from programs that know of no proxy. Both functions take the stream. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/* For one that the kernel led to the listener at `bound`. `fd` is the stream's socket. */
void direct_serve(struct proxy *proxy, struct stream *client, int fd,
                  const struct host_target *bound);

/* For one to `bound`, which stands for the same port of the host's loopback. */
void direct_serve_local(struct proxy *proxy, struct stream *client,
                        const struct host_target *bound);
