/* SOCKS5, with no authentication and only the CONNECT command. */
#pragma once

#include "proxy/proxy.h"
#include "proxy/stream.h"

/* Takes a new client. */
void socks_serve(struct proxy *proxy, struct stream *client);
