/* An HTTP/1 connection, as the end of one exchange after another. */
#pragma once

#include "proxy/http/end.h"
#include "proxy/http/parser.h"
#include "proxy/http/writer.h"
#include "proxy/net/stream.h"

/* Zeroed but for its first three parts. It does not own the stream or the parser. */
struct h1_end {
    struct stream *stream;
    struct http_parser *parser;
    bool is_doubtful; /* an origin that has yet to show that it speaks HTTP/1.1 */

    struct http_end end;
    bool is_held;
    bool was_used;
    bool keep; /* once released: whether it can carry another exchange */

    /* Private to h1.c. */
    struct http_hop hop;
    struct h1_progress {
        enum http_framing framing; /* of what we write */
        bool asked_for_head;
        bool needs_restart;
        bool spoke;
        bool answered;
        bool read_all;
        bool wrote_all;
        bool switched;
    } now;
};

/* For the request whose head the parser holds, or has turned down. */
struct http_end *h1_serve_client(struct h1_end *h1);

struct http_end *h1_ask_origin(struct h1_end *h1, const struct http_hop *hop);

/* Whether an origin that is not held can take a request. */
bool h1_is_ready(const struct h1_end *h1);

/* Whether its last message was written to the end, though the stream may still hold some. */
bool h1_wrote_all(const struct h1_end *h1);

/* Whether the origin has sent the head of a final response to the last request. */
bool h1_was_answered(const struct h1_end *h1);
