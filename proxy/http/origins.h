/*
 * One client's connections to one site. They are shared with no other client, so what an origin
 * ties to a connection stays with the client that earned it.
 *
 * When woken, the owner calls origins_receive, advances its exchanges, and calls origins_sync.
 */
#pragma once

#include "proxy/http/end.h"
#include "proxy/http/route.h"
#include "proxy/net/stream.h"

enum origins_kind {
    ORIGINS_FOR_URLS,   /* the client sends the proxy whole URLs */
    ORIGINS_FOR_HTTP_1, /* it is in a tunnel, and speaks only HTTP/1 */
    ORIGINS_FOR_HTTP_2, /* it is in a tunnel, and can speak HTTP/2 */
};

struct origins;

/* Takes `first`, a stream that is connected to the site and has carried nothing, or NULL. */
struct origins *origins_new(struct proxy *proxy, const struct http_site *site,
                            enum origins_kind kind, struct stream *first)
    __attribute__((returns_nonnull));
void origins_adopt(struct origins *origins, stream_wake *wake, void *owner);
/* Wakes the owner, for a reason that lies in no connection. */
void origins_wake(const struct origins *origins);
/* Takes NULL. Every end that was taken must be released by now. */
void origins_free(struct origins *origins);

const struct http_site *origins_site(const struct origins *origins);

/* Whether no connection is still being made, and then whether the last one speaks HTTP/2. */
bool origins_are_settled(const struct origins *origins);
bool origins_speak_http_2(const struct origins *origins);

void origins_receive(struct origins *origins);

/*
 * Gives an end for one request, or NULL: then ask again after each origins_receive. False if no
 * connection can be had. `site` is the origins' own by the client's name for it, and must last.
 */
bool origins_take(struct origins *origins, const struct http_site *site, struct http_end **end,
                  struct failure *failure);

/* Sends, and dials for those who wait. Returns true if the owner should look again. */
bool origins_sync(struct origins *origins);
