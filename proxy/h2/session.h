/* One client that speaks HTTP/2 inside a tunnel, with all its requests. */
#pragma once

#include "proxy/http/origins.h"

/* Takes the client, and the origins that are all it can reach. */
void h2_session_serve(struct proxy *proxy, struct stream *client, struct origins *origins);
