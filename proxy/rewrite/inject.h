/* Puts secrets in the place of their placeholders, each only where it may go. */
#pragma once

#include "proxy/rewrite/exchange.h"

/* Whether this request may get the secret, in some header or other. */
bool inject_may_go(const struct rewrite *rewrite, const struct secret *secret);

/* For headers or trailers, which it changes in place. */
bool inject_fields(struct rewrite *rewrite, http_fields *fields, struct failure *failure);

/* Fills rewrite->body with the secrets that this request's body may take. */
void inject_prepare_body(struct rewrite *rewrite);

bool inject_body(struct rewrite *rewrite, struct buffer *piece, bool last, struct failure *failure);
