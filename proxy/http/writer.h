/* Writes HTTP/1.1 from parsed parts. Host, framing and connection headers are always our own. */
#pragma once

#include "proxy/buffer.h"
#include "proxy/http/route.h"

void http_write_request(struct buffer *out, const struct http_message *request,
                        const struct http_route *route);

/* `framing` is how the body will follow. `connection` is that header's value, or NULL for none. */
void http_write_response(struct buffer *out, const struct http_message *response,
                         enum http_framing framing, const char *connection);

/* Moves a piece of a body to `out`. */
void http_write_body(struct buffer *out, enum http_framing framing, struct buffer *piece);
void http_write_body_end(struct buffer *out, enum http_framing framing,
                         const struct http_message *message);

/* The proxy's own answer to `request`, after which it closes the connection. */
void http_write_failure(struct buffer *out, const struct http_message *request,
                        const struct failure *failure);
