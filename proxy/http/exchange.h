/* Relays one request and its response, each as it arrives and both at once. */
#pragma once

#include "proxy/http/parser.h"
#include "proxy/http/route.h"
#include "proxy/stream.h"

enum exchange_state {
    EXCHANGE_RUNNING,
    EXCHANGE_DONE,
    EXCHANGE_UPGRADED, /* the streams now speak another protocol */
    EXCHANGE_FAILED,   /* the client has had no answer yet, and is to get the failure */
    EXCHANGE_BROKEN,   /* the client can only be told by a reset */
};

struct http_exchange {
    /* Set by the caller, who owns them. The request's head is complete. */
    struct stream *client;
    struct stream *origin;
    struct http_parser *request;
    struct http_parser *response;
    const struct http_route *route;
    bool origin_was_used;

    /* After EXCHANGE_DONE: whether each connection can carry another request. */
    bool keep_client;
    bool keep_origin;

    /* Private to exchange.c, and zero at the start. */
    bool request_done;
    bool origin_spoke;
    bool answering;
    bool response_done;
    enum http_framing framing; /* of the response, towards the client */
};

/* Queues the request's head for the origin. */
void http_exchange_begin(struct http_exchange *exchange);

/* Moves all that can be moved between the queues. The caller syncs the streams. */
enum exchange_state http_exchange_advance(struct http_exchange *exchange, struct failure *failure);
