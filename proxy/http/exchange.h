/* Relays one request and its response through the rewrite, each as it arrives and both at once. */
#pragma once

#include "proxy/http/end.h"
#include "proxy/http/origins.h"
#include "proxy/rewrite/rotation.h"

enum exchange_state {
    EXCHANGE_RUNNING,
    EXCHANGE_DONE,
    EXCHANGE_FAILED, /* the client has had no answer yet, and is to get the failure */
    EXCHANGE_STALE,  /* the same, and only the client knows whether it is safe to ask again */
    EXCHANGE_BROKEN, /* the client can only be told by a reset */
};

/* Private to exchange.c. */
struct http_exchange {
    struct http_end *client;
    struct http_end *origin; /* NULL until there is a connection */
    struct origins *origins;
    struct proxy_audit *audit;
    const struct http_route *route;
    struct rewrite *rewrite;
    struct rotation rotation;
    bool waits; /* for a secret, so that the request is not rewritten yet */

    /* What was read of the body and rewritten, for as long as an origin may have to be sent it. */
    struct buffer kept;
    const http_fields *trailers;
    bool can_repeat;
    unsigned attempts;
    bool needs_http_2;

    bool continued; /* we have said 100 Continue ourselves */
    bool request_done;
    bool answering;
    bool switched;
    bool response_done;
};

/* The arguments must last until http_exchange_end, which is due after a failure too. */
bool http_exchange_begin(struct http_exchange *exchange, struct proxy *proxy,
                         struct http_end *client, const struct http_route *route,
                         struct origins *origins, struct failure *failure);

/* Moves all that can be moved between the queues. The caller syncs the client and the origins. */
enum exchange_state http_exchange_advance(struct http_exchange *exchange, struct failure *failure);

/* Releases the origin, but not the client. Does nothing to an exchange that is zeroed. */
void http_exchange_end(struct http_exchange *exchange);
