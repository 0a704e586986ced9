#include "proxy/h2/received.h"

#include "proxy/memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    BULK_SIZE = 8 * 1024, /* a smaller piece is a message, and no sign of a download */
    WINDOW_GROWTH = 3,    /* bytes for each byte that is taken at once */
};

void h2_received_add(struct h2_stream *stream, const uint8_t *bytes, size_t length)
{
    struct h2_piece *piece = stream->last_received;

    if (stream->was_released) {
        /* A client may read its answer only once it has sent all. */
        nghttp2_session_consume_stream(stream->connection->session, stream->id, length);
        return;
    }
    if (!piece || piece->bytes.length + length > STREAM_WINDOW) {
        piece = stream->last_received = memory_new(sizeof(*piece));
        STAILQ_INSERT_TAIL(&stream->received, piece, later);
        if (length >= BULK_SIZE)
            buffer_reserve(&piece->bytes, STREAM_WINDOW);
    }
    buffer_add(&piece->bytes, bytes, length);
}

static void open_window(struct h2_stream *stream, size_t taken)
{
    struct h2_connection *connection = stream->connection;
    size_t room = MIN(connection->spare_window, H2_LARGEST_WINDOW - stream->window);
    size_t growth = MIN(taken * WINDOW_GROWTH, room);

    if (!h2_stream_is_live(stream) || stream->has_ended)
        return;
    nghttp2_session_consume_stream(connection->session, stream->id, taken);
    /* While bytes wait here, it is not the window that holds the stream back. */
    if (growth == 0 || taken < BULK_SIZE || stream->last_received || stream->was_released)
        return;
    connection->spare_window -= growth;
    stream->window += growth;
    nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, stream->id,
                                          (int32_t)stream->window);
}

bool h2_received_take(struct h2_stream *stream, struct buffer *bytes)
{
    struct h2_piece *piece = STAILQ_FIRST(&stream->received);

    if (!piece)
        return false;
    STAILQ_REMOVE_HEAD(&stream->received, later);
    if (piece == stream->last_received)
        stream->last_received = NULL;
    open_window(stream, piece->bytes.length);
    buffer_move(bytes, &piece->bytes);
    free(piece);
    return true;
}

void h2_received_drop(struct h2_stream *stream)
{
    struct buffer bytes = {0};

    while (h2_received_take(stream, &bytes))
        buffer_clear(&bytes);
}
