/* What an origin may hear from the proxy of proxy.c. */
#pragma once

#include "lib/base/arena.h"
#include "proxy/net/buffer.h"

#define RULED_HOST "ruled.test"
#define RULED_ALLOWS "GET,POST /open/**"

/* Requires that these bytes are only requests for RULED_HOST that RULED_ALLOWS. Takes them. */
void heard_check_ruled(struct buffer *heard, struct arena *arena);
