/* One client of the HTTP proxy, from request to request. */
#pragma once

#include "proxy/proxy.h"
#include "proxy/stream.h"

/* Takes a new client. */
void http_session_serve(struct proxy *proxy, struct stream *client);
