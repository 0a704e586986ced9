/* An HTTP/2 connection, to a client or to an origin. nghttp2 checks its frames and messages. */
#pragma once

#include "proxy/net/stream.h"

enum {
    H2_STREAM_LIMIT = 100 /* requests of one client at a time */
};

enum h2_side {
    H2_TO_CLIENT,
    H2_TO_ORIGIN,
};

struct h2_connection;

/* It does not own the stream. */
struct h2_connection *h2_connection_new(struct stream *stream, enum h2_side side)
    __attribute__((returns_nonnull));
/* Takes NULL. No end may still be held. Queues a last word for the peer. */
void h2_connection_free(struct h2_connection *connection);

/* Takes all of the stream's input. */
void h2_connection_receive(struct h2_connection *connection);

/* Sends what there is room for, and syncs the stream. True if the owner should look again. */
bool h2_connection_sync(struct h2_connection *connection);

/* Whether nothing more can pass either way. */
bool h2_connection_is_over(const struct h2_connection *connection);
/* Whether an origin takes new requests. */
bool h2_connection_is_ready(const struct h2_connection *connection);
/* Whether any of its ends is held, and whether it has any stream at all. */
bool h2_connection_is_held(const struct h2_connection *connection);
bool h2_connection_is_idle(const struct h2_connection *connection);
