/* The client or the origin of one exchange, in whichever version of HTTP it speaks. */
#pragma once

#include "proxy/http/message.h"
#include "proxy/net/buffer.h"

enum end_result {
    END_WAITING,
    END_DONE,
    END_BROKEN,
    END_CUT, /* a body that ends with its connection, whose TLS did not say that it is whole */

    /* In place of a response: */
    END_UNHEARD,  /* the origin says that it did not take up the request */
    END_TOO_LATE, /* the same, because it ends a connection that has served others */
    END_STALE,    /* it gave up a kept connection, and may or may not have seen the request */
    END_FOREIGN,  /* it never agreed to HTTP/1.1, and may speak only HTTP/2 */
};

enum end_state {
    END_OPEN,
    END_SILENT, /* it sends no more, and may or may not still listen */
    END_GONE,   /* it hears no more */
};

struct http_end;

/* None of these does any I/O. What is written to an end that is gone is dropped. */
struct http_end_calls {
    /* Of an origin: puts its next head, interim or final, in `message`. */
    enum end_result (*read_head)(struct http_end *end);
    /* Gives the next bytes of the body. After END_DONE, `message` has the trailers. */
    enum end_result (*read_body)(struct http_end *end, struct buffer *piece);

    bool (*has_room)(const struct http_end *end);
    /* Its Host, framing and hop-by-hop headers are not copied. */
    void (*write_head)(struct http_end *end, const struct http_message *head);
    void (*write_body)(struct http_end *end, struct buffer *piece);
    /* Ends each message but an interim response, also one with no body. */
    void (*write_end)(struct http_end *end, const http_fields *trailers);
    /* In place of that, to a client: ends the body so that it does not look whole. */
    void (*write_cut)(struct http_end *end);

    enum end_state (*state)(const struct http_end *end);
    /* Makes us END_SILENT to an origin. False if its protocol has no way to. */
    bool (*fall_silent)(struct http_end *end);
    /* Ends the hold on it. A message that is unfinished either way is broken off. */
    void (*release)(struct http_end *end);
};

struct http_end {
    const struct http_end_calls *calls;
    const struct http_message *message; /* the last head from it */
    const char *problem;                /* why a head was not END_DONE */
    bool is_http_2;
    unsigned own_status; /* of the answer that the proxy itself gave a client, or 0 */
    uint32_t reset_code; /* of HTTP/2: the one that it sent, or the one to send it */
};
