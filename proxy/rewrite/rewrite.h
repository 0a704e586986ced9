/*
 * What happens to one request and its response, in any version of HTTP: network.requests is
 * applied, placeholders become secrets on the way out, and secrets placeholders on the way back.
 *
 * Every call that returns false or NULL with a failure ends the exchange: the client gets the
 * failure if it has had no answer yet, else a reset. The command's stderr has been told already.
 */
#pragma once

#include "proxy/failure.h"
#include "proxy/http/message.h"
#include "proxy/net/buffer.h"

enum rewrite_need {
    REWRITE_NEEDLESS,
    REWRITE_WANTED,   /* it gets a secret: intercept if that is possible, else tunnel */
    REWRITE_REQUIRED, /* network.requests, an exclusive mask or git.push must see all of it */
};

enum rewrite_need rewrite_need_of(const struct proxy *proxy, const struct host_target *target);

/*
 * To be asked before any unread bytes are carried to a target. `cause` says why they are unread,
 * as in "network.tlsTerminate is not set" or "the client speaks neither TLS nor HTTP".
 */
bool rewrite_permits_tunnel(struct proxy *proxy, const struct host_target *target,
                            const char *cause, struct failure *failure);

/* Whether a tunnel to the target could still be permitted, by what its server says first. */
bool rewrite_awaits_greeting(const struct proxy *proxy, const struct host_target *target);

/* As rewrite_permits_tunnel, once the server has spoken first. */
bool rewrite_permits_greeting(struct proxy *proxy, const struct host_target *target, bool is_ssh,
                              struct failure *failure);

/* NULL, or why network.requests forbids dialling the target at this address. */
const char *rewrite_objects_to_address(const struct proxy *proxy, const struct host_target *target,
                                       const struct in6_addr *address, struct arena *arena);

struct rewrite;

/* For each exchange, plain ones too. `secure`: it goes over TLS to an origin that is verified. */
struct rewrite *rewrite_new(struct proxy *proxy, const struct host_target *target, bool secure)
    __attribute__((returns_nonnull));
/* Takes NULL. The messages and fields that the calls below return end with it. */
void rewrite_free(struct rewrite *rewrite);

/*
 * Takes the request's head, whose texts must last as long as the rewrite. Its `target` is as
 * http_route_find leaves it. HTTP/2 leaves out its pseudo-headers, and says FRAMING_CHUNKED for a
 * body of unknown length. Host is never read from the headers: the origin must be sent what
 * http_site_format gives, which is what gets signed.
 */
bool rewrite_request(struct rewrite *rewrite, const struct http_message *request,
                     struct failure *failure);

/*
 * The head to send: its `target` is the path and query, and its framing, length, upgrade and
 * headers may all differ from the client's. Write Content-Length from `has_length` and `length`.
 *
 * NULL while the body, or its start, is needed first. Then answer "Expect: 100-continue" yourself
 * and go on feeding the body: the pieces come back empty, until one holds all that was kept. The
 * rewrite bounds how much it keeps.
 */
const struct http_message *rewrite_request_head(const struct rewrite *rewrite);

/*
 * Replaces a piece of the body, without its framing, by what is to be sent, which may be nothing
 * yet. A message that has a body ends with one call that says `last`, if need be with no bytes.
 */
bool rewrite_request_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                          struct failure *failure);
const http_fields *rewrite_request_trailers(struct rewrite *rewrite, const http_fields *trailers,
                                            struct failure *failure);

/*
 * Takes each head from the origin, interim ones too, and returns the one for the client, whose
 * status, reason, headers, framing and length may differ. It lasts until the next such call.
 * FRAMING_LENGTH may become FRAMING_CHUNKED, which stands for a body of unknown length.
 */
const struct http_message *rewrite_response(struct rewrite *rewrite,
                                            const struct http_message *response,
                                            struct failure *failure);

/*
 * As for the request. After status 101, all that the origin sends goes through here too, while
 * what the client sends passes as it is.
 */
bool rewrite_response_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                           struct failure *failure);
const http_fields *rewrite_response_trailers(struct rewrite *rewrite, const http_fields *trailers)
    __attribute__((returns_nonnull));
