/* network.httpProxyPort and socksProxyPort: a proxy on the host's loopback takes our place. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

enum own_kind {
    OWN_HTTP,
    OWN_SOCKS,
};

/* If the policy names such a proxy, takes the client and carries it there, unread and unjudged. */
bool own_proxy_serve(struct proxy *proxy, enum own_kind kind, struct stream *client);
