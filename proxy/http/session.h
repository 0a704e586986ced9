/* One client that speaks HTTP/1, from request to request. */
#pragma once

#include "proxy/http/origins.h"

/* Takes a new client of the HTTP proxy. */
void http_session_serve(struct proxy *proxy, struct stream *client);

/* Takes a client inside a tunnel, and the origins that are all it can reach. */
void http_session_serve_tunnel(struct proxy *proxy, struct stream *client, struct origins *origins);
