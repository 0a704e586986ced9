/* Writes HTTP/1.1 from parsed parts. Host, framing and connection headers are always our own. */
#pragma once

#include "proxy/http/route.h"
#include "proxy/net/buffer.h"

/* Where a request is sent. */
struct http_hop {
    const struct http_site *site;
    bool is_proxy;             /* to an upstream proxy, which needs the whole URL */
    const char *authorization; /* for that proxy, or NULL */
};

/* The request's target is its path and query. */
void http_write_request(struct buffer *out, const struct http_message *request,
                        const struct http_hop *hop);

/* `framing` is how the body will follow. `connection` is that header's value, or NULL for none. */
void http_write_response(struct buffer *out, const struct http_message *response,
                         enum http_framing framing, const char *connection);

/* Moves a piece of a body to `out`. */
void http_write_body(struct buffer *out, enum http_framing framing, struct buffer *piece);
void http_write_body_end(struct buffer *out, enum http_framing framing,
                         const http_fields *trailers);
