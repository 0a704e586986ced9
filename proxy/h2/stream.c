#include "proxy/h2/stream.h"

#include "proxy/h2/fields.h"
#include "proxy/h2/received.h"
#include "proxy/memory.h"

#include <stdlib.h>
#include <sys/param.h>

static struct h2_stream *stream_of(const struct http_end *end)
{
    return (struct h2_stream *)end;
}

void h2_stream_reset(struct h2_stream *stream, uint32_t code)
{
    if (h2_stream_is_live(stream) &&
        nghttp2_submit_rst_stream(stream->connection->session, NGHTTP2_FLAG_NONE, stream->id,
                                  code) != 0)
        memory_exhausted();
}

static enum end_result read_head(struct http_end *end)
{
    struct h2_stream *stream = stream_of(end);

    if (stream->heads_taken == stream->heads_whole)
        return stream->is_closed ? stream->loss : END_WAITING;
    end->message = stream->heads.items[stream->heads_taken++];
    return END_DONE;
}

static enum end_result read_body(struct http_end *end, struct buffer *piece)
{
    struct h2_stream *stream = stream_of(end);

    if (end->message->framing == FRAMING_NO_BODY)
        return END_DONE;
    h2_received_take(stream, piece);
    if (stream->last_received)
        return END_WAITING;
    return stream->has_ended ? END_DONE : stream->is_closed ? END_BROKEN : END_WAITING;
}

static bool has_room(const struct http_end *end)
{
    const struct h2_stream *stream = stream_of(end);

    /* An origin may send any number of interim responses. */
    if (!stream->site && !stream->has_body)
        return h2_queue_has_room(stream->connection);
    return stream->to_send.length < STREAM_WINDOW;
}

/* Says how much the next DATA frame holds. The connection copies it. */
// NOLINTNEXTLINE(readability-non-const-parameter): nghttp2 gives the type.
static ssize_t measure_data(nghttp2_session *session, int32_t id, uint8_t *unused, size_t limit,
                            uint32_t *flags, nghttp2_data_source *source, void *data)
{
    struct h2_stream *stream = source->ptr;
    size_t length = MIN(stream->to_send.length, limit);

    (void)unused;
    (void)data;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (length == stream->to_send.length && stream->wrote_all) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (stream->trailer_count) {
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
            if (nghttp2_submit_trailer(session, id, stream->trailers, stream->trailer_count) != 0)
                return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
    } else if (length == 0) {
        if (stream->is_cut)
            h2_stream_reset(stream, stream->end.reset_code ?: NGHTTP2_INTERNAL_ERROR);
        return NGHTTP2_ERR_DEFERRED;
    }
    return (ssize_t)length;
}

static void write_head(struct http_end *end, const struct http_message *head)
{
    struct h2_stream *stream = stream_of(end);
    nghttp2_session *session = stream->connection->session;
    nghttp2_data_provider body = {.source.ptr = stream, .read_callback = measure_data};
    struct arena arena = {0};

    if (stream->is_closed)
        return;
    h2_field_list fields = h2_fields_of_head(&arena, head, stream->site);
    stream->has_body = head->framing != FRAMING_NO_BODY;
    const nghttp2_data_provider *provider = stream->has_body ? &body : NULL;
    if (stream->site) {
        stream->expects_no_body = http_message_has_method(head, "HEAD");
        stream->id =
            nghttp2_submit_request(session, NULL, fields.items, fields.count, provider, stream);
        if (stream->id < 0)
            h2_stream_close(stream, nghttp2_strerror(stream->id));
    } else if (head->status < STATUS_FIRST_FINAL
                   ? nghttp2_submit_headers(session, NGHTTP2_FLAG_NONE, stream->id, NULL,
                                            fields.items, fields.count, NULL)
                   : nghttp2_submit_response(session, stream->id, fields.items, fields.count,
                                             provider)) {
        h2_stream_reset(stream, NGHTTP2_INTERNAL_ERROR);
    }
    arena_free(&arena);
}

static void resume(struct h2_stream *stream)
{
    if (h2_stream_is_live(stream))
        nghttp2_session_resume_data(stream->connection->session, stream->id);
}

static void write_body(struct http_end *end, struct buffer *piece)
{
    struct h2_stream *stream = stream_of(end);

    if (h2_stream_is_live(stream) && stream->has_body)
        buffer_move(&stream->to_send, piece);
    buffer_clear(piece);
    resume(stream);
}

static void write_end(struct http_end *end, const http_fields *trailers)
{
    struct h2_stream *stream = stream_of(end);
    h2_field_list fields = h2_fields_of_trailers(&stream->arena, trailers);

    stream->trailers = fields.items;
    stream->trailer_count = fields.count;
    stream->wrote_all = true;
    resume(stream);
}

static void write_cut(struct http_end *end)
{
    struct h2_stream *stream = stream_of(end);

    stream->is_cut = true;
    if (stream->has_body)
        resume(stream);
    else
        h2_stream_reset(stream, end->reset_code ?: NGHTTP2_INTERNAL_ERROR);
}

static enum end_state state(const struct http_end *end)
{
    return stream_of(end)->is_closed ? END_GONE : END_OPEN;
}

static bool fall_silent(struct http_end *end)
{
    (void)end;
    return false;
}

/* Once nobody waits for the peer's message and ours is out, the peer is told to stop. */
static void dismiss_peer(struct h2_stream *stream)
{
    if (stream->was_released && stream->sent_all && !stream->has_ended)
        h2_stream_reset(stream, stream->site ? NGHTTP2_CANCEL : NGHTTP2_NO_ERROR);
}

void h2_stream_note_sent_all(struct h2_stream *stream)
{
    stream->sent_all = true;
    dismiss_peer(stream);
}

static void h2_stream_free(struct h2_stream *stream)
{
    TAILQ_REMOVE(&stream->connection->streams, stream, siblings);
    stream->connection->spare_window += stream->window - H2_FIRST_WINDOW;
    h2_received_drop(stream);
    buffer_clear(&stream->to_send);
    arena_free(&stream->arena);
    free(stream);
}

static void release(struct http_end *end)
{
    struct h2_stream *stream = stream_of(end);

    stream->is_held = false;
    stream->was_released = true;
    h2_received_drop(stream);
    if (!h2_stream_is_live(stream))
        h2_stream_free(stream);
    else if (stream->site && !(stream->wrote_all && stream->has_ended))
        h2_stream_reset(stream, NGHTTP2_CANCEL);
    else if (!stream->wrote_all)
        write_cut(end);
    else
        dismiss_peer(stream);
}

struct h2_stream *h2_stream_new(struct h2_connection *connection)
{
    static const struct http_end_calls calls = {
        .read_head = read_head,
        .read_body = read_body,
        .has_room = has_room,
        .write_head = write_head,
        .write_body = write_body,
        .write_end = write_end,
        .write_cut = write_cut,
        .state = state,
        .fall_silent = fall_silent,
        .release = release,
    };
    struct h2_stream *stream = memory_new(sizeof(*stream));

    stream->end = (struct http_end){.calls = &calls, .is_http_2 = true};
    stream->connection = connection;
    stream->window = H2_FIRST_WINDOW;
    stream->loss = connection->has_answered ? END_STALE : END_BROKEN;
    STAILQ_INIT(&stream->received);
    TAILQ_INSERT_TAIL(&connection->streams, stream, siblings);
    return stream;
}

void h2_stream_close(struct h2_stream *stream, const char *problem)
{
    stream->is_closed = true;
    if (!stream->end.problem)
        stream->end.problem = problem;
    if (stream->is_held)
        buffer_clear(&stream->to_send);
    else
        h2_stream_free(stream);
}

struct http_end *h2_serve_client(struct h2_connection *connection)
{
    struct h2_stream *stream;

    TAILQ_FOREACH (stream, &connection->streams, siblings) {
        if (stream->has_final_head && !stream->is_held && !stream->was_released) {
            stream->is_held = true;
            read_head(&stream->end);
            return &stream->end;
        }
    }
    return NULL;
}

struct http_end *h2_ask_origin(struct h2_connection *connection, const struct http_site *site)
{
    struct h2_stream *stream = h2_stream_new(connection);

    stream->site = site;
    stream->is_held = true;
    if (connection->is_over)
        h2_stream_close(stream, stream_tls_problem(connection->stream)
                                    ?: "it closed the connection without an answer");
    return &stream->end;
}
