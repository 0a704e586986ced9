/* SOCKS5, with no authentication and only the CONNECT command. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/* Takes a new client. */
void socks_serve(struct proxy *proxy, struct stream *client);
