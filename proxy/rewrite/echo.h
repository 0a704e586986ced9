/* Keeps secrets out of responses. The rest of it is the rewrite_response calls. */
#pragma once

#include "proxy/rewrite/exchange.h"

/* Finds the secrets that the origin may know, and sets rewrite->watching if there are any. */
void echo_watch(struct rewrite *rewrite);

/* Changes the request so that its response can be searched. */
void echo_prepare_request(struct rewrite *rewrite);
