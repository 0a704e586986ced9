/* The insides of a connection and its streams, for the files of this folder. */
#pragma once

#include "proxy/h2/connection.h"
#include "proxy/http/end.h"
#include "proxy/http/route.h"

#include <nghttp2/nghttp2.h>
#include <sys/queue.h>

/*
 * A peer may send a stream's window ahead of what the other side has taken. That of a stream that
 * flows grows, out of a store that the connection shares. The connection's own window holds nothing
 * back, so a stream that stalls can't stall the others.
 */
enum {
    H2_FIRST_WINDOW = NGHTTP2_INITIAL_WINDOW_SIZE,
    H2_LARGEST_WINDOW = 2 * 1024 * 1024,
    H2_SHARED_WINDOW = 4 * 1024 * 1024,
    H2_QUEUE_LIMIT = 4 * H2_STREAM_LIMIT, /* frames */
};

struct h2_piece {
    STAILQ_ENTRY(h2_piece) later;
    struct buffer bytes;
};

struct h2_stream {
    struct http_end end; /* first, so that either pointer gives the other */
    TAILQ_ENTRY(h2_stream) siblings;
    struct h2_connection *connection;
    struct arena arena;
    int32_t id;
    bool is_held;
    bool was_released;
    bool is_closed; /* nghttp2 has forgotten it */

    /* From the peer. */
    VEC(struct http_message *) heads; /* interim responses first */
    size_t heads_whole;
    size_t heads_taken;
    size_t fields_size; /* of the heads so far, then of the trailers */
    STAILQ_HEAD(, h2_piece) received;
    struct h2_piece *last_received;
    size_t window;
    enum end_result loss; /* what it means if it is closed with no response */
    bool has_final_head;
    bool has_ended;

    /* To the peer. */
    const struct http_site *site; /* of a request */
    struct buffer to_send;
    nghttp2_nv *trailers;
    size_t trailer_count;
    bool expects_no_body; /* as the response to HEAD */
    bool has_body;
    bool wrote_all;
    bool is_cut; /* to be reset once all is sent */
    bool sent_all;
};

struct h2_connection {
    nghttp2_session *session;
    struct stream *stream;
    enum h2_side side;
    TAILQ_HEAD(, h2_stream) streams;
    size_t spare_window;
    bool has_answered; /* an origin has sent a response */
    bool is_retiring;  /* an origin will finish the requests that it took, and take no more */
    bool has_changed;  /* a stream has closed since the last sync */
    bool is_over;
};

/* Heads that can't be sent yet wait in nghttp2's own queue, also those of cancelled requests. */
static inline bool h2_queue_has_room(const struct h2_connection *connection)
{
    return nghttp2_session_get_outbound_queue_size(connection->session) < H2_QUEUE_LIMIT;
}

/* Whether nghttp2 knows it. */
static inline bool h2_stream_is_live(const struct h2_stream *stream)
{
    return stream->id > 0 && !stream->is_closed;
}

struct h2_stream *h2_stream_new(struct h2_connection *connection) __attribute__((returns_nonnull));

void h2_stream_note_sent_all(struct h2_stream *stream);
void h2_stream_reset(struct h2_stream *stream, uint32_t code);

/* Frees it, unless it is held. `problem` counts if none is known yet. */
void h2_stream_close(struct h2_stream *stream, const char *problem);
