#include "proxy/h2/connection.h"

#include "proxy/h2/fields.h"
#include "proxy/h2/received.h"
#include "proxy/http/parser.h"
#include "proxy/memory.h"

#include <stdlib.h>

enum {
    FRAME_HEAD_SIZE = 9,
    CONNECTION_WINDOW = 1 << 30,
    UNREAD_LIMIT = 16 * H2_QUEUE_LIMIT, /* frames, such as refusals that nghttp2 queues by itself */
    SENT_HEAD_LIMIT = 4 * HTTP_HEAD_LIMIT, /* secrets may be longer than their placeholders */
};

static struct h2_stream *find(nghttp2_session *session, int32_t id)
{
    return id ? nghttp2_session_get_stream_user_data(session, id) : NULL;
}

static ssize_t send_frame(nghttp2_session *session, const uint8_t *bytes, size_t length, int flags,
                          void *data)
{
    struct stream *stream = ((struct h2_connection *)data)->stream;

    (void)session;
    (void)flags;
    if (!stream_has_room(stream))
        return NGHTTP2_ERR_WOULDBLOCK;
    buffer_add(&stream->output, bytes, length);
    return (ssize_t)length;
}

static int send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *head,
                     size_t length, nghttp2_data_source *source, void *data)
{
    struct stream *stream = ((struct h2_connection *)data)->stream;
    struct buffer *body = &((struct h2_stream *)source->ptr)->to_send;

    (void)session;
    (void)frame;
    if (!stream_has_room(stream))
        return NGHTTP2_ERR_WOULDBLOCK;
    /* At once for the frames that will follow, too. */
    if (stream->output.length == 0 && body->length > length)
        buffer_reserve(&stream->output, STREAM_WINDOW + length);
    buffer_add(&stream->output, head, FRAME_HEAD_SIZE);
    buffer_add(&stream->output, body->bytes, length);
    buffer_drop(body, length);
    return 0;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    struct h2_stream *stream = find(session, frame->hd.stream_id);

    if (frame->hd.type != NGHTTP2_HEADERS)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        stream = h2_stream_new(data);
        stream->id = frame->hd.stream_id;
        nghttp2_session_set_stream_user_data(session, stream->id, stream);
    }
    if (stream)
        h2_fields_begin(stream);
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *data)
{
    struct h2_stream *stream = find(session, frame->hd.stream_id);

    (void)flags;
    (void)data;
    if (!stream ||
        h2_fields_add(stream, (const char *)name, name_length, (const char *)value, value_length))
        return 0;
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    struct h2_connection *connection = data;
    struct h2_stream *stream = find(session, frame->hd.stream_id);

    if (frame->hd.type == NGHTTP2_GOAWAY)
        connection->is_retiring = frame->goaway.last_stream_id > 0;
    if (!stream)
        return 0;
    stream->has_ended |= ends_stream(frame);
    if (frame->hd.type == NGHTTP2_HEADERS) {
        connection->has_answered = true;
        h2_fields_end(stream);
    } else if (frame->hd.type == NGHTTP2_RST_STREAM && connection->side == H2_TO_ORIGIN) {
        stream->end.reset_code = frame->rst_stream.error_code;
    }
    return 0;
}

static int on_invalid_frame(nghttp2_session *session, const nghttp2_frame *frame, int code,
                            void *data)
{
    struct h2_stream *stream = find(session, frame->hd.stream_id);

    (void)data;
    if (stream) {
        stream->end.problem = nghttp2_strerror(code);
        stream->loss = END_BROKEN;
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t length, void *data)
{
    struct h2_stream *stream = find(session, id);

    (void)flags;
    (void)data;
    nghttp2_session_consume_connection(session, length);
    if (stream)
        h2_received_add(stream, bytes, length);
    return 0;
}

static int on_sent(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    struct h2_stream *stream = find(session, frame->hd.stream_id);

    (void)data;
    if (stream && ends_stream(frame))
        h2_stream_note_sent_all(stream);
    return 0;
}

/* nghttp2 closes the stream itself only if the head was a request's. */
static int on_not_sent(nghttp2_session *session, const nghttp2_frame *frame, int code, void *data)
{
    struct h2_stream *stream = find(session, frame->hd.stream_id);

    (void)code;
    (void)data;
    if (stream && frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        h2_stream_reset(stream, NGHTTP2_INTERNAL_ERROR);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t code, void *data)
{
    struct h2_stream *stream = find(session, id);

    ((struct h2_connection *)data)->has_changed = true;
    if (!stream)
        return 0;
    nghttp2_session_set_stream_user_data(session, id, NULL);
    stream->loss = END_BROKEN;
    if (code == NGHTTP2_REFUSED_STREAM && stream->site) {
        stream->loss = stream->connection->is_retiring ? END_TOO_LATE : END_UNHEARD;
        stream->end.reset_code = code;
    }
    h2_stream_close(stream, stream->is_held
                                ? arena_printf(&stream->arena, "it reset the HTTP/2 stream with %s",
                                               nghttp2_http2_strerror(code))
                                : NULL);
    return 0;
}

static nghttp2_session *session_new(struct h2_connection *connection)
{
    nghttp2_session_callbacks *calls;
    nghttp2_session *session = NULL;
    nghttp2_option *options;

    if (nghttp2_session_callbacks_new(&calls) != 0 || nghttp2_option_new(&options) != 0)
        memory_exhausted();
    nghttp2_session_callbacks_set_send_callback(calls, send_frame);
    nghttp2_session_callbacks_set_send_data_callback(calls, send_data);
    nghttp2_session_callbacks_set_on_begin_headers_callback(calls, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(calls, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(calls, on_frame);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(calls, on_invalid_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(calls, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(calls, on_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(calls, on_not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(calls, on_close);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, SENT_HEAD_LIMIT);
    /* Real servers send such blanks, and we trim them. */
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
    if (connection->side == H2_TO_CLIENT)
        nghttp2_session_server_new2(&session, calls, connection, options);
    else
        nghttp2_session_client_new2(&session, calls, connection, options);
    nghttp2_session_callbacks_del(calls);
    nghttp2_option_del(options);
    return memory_require(session);
}

struct h2_connection *h2_connection_new(struct stream *stream, enum h2_side side)
{
    static const nghttp2_settings_entry settings[] = {
        [H2_TO_CLIENT] = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, H2_STREAM_LIMIT},
        [H2_TO_ORIGIN] = {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    };
    struct h2_connection *connection = memory_new(sizeof(*connection));

    connection->stream = stream;
    connection->side = side;
    connection->spare_window = H2_SHARED_WINDOW;
    TAILQ_INIT(&connection->streams);
    connection->session = session_new(connection);
    if (nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, &settings[side], 1) != 0 ||
        nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0,
                                              CONNECTION_WINDOW) != 0)
        memory_exhausted();
    return connection;
}

/* After this, nghttp2 is asked nothing more, since it still points to the streams. */
static void end_all(struct h2_connection *connection, const char *problem)
{
    connection->is_over = connection->has_changed = true;
    for (struct h2_stream *each = TAILQ_FIRST(&connection->streams), *next; each; each = next) {
        next = TAILQ_NEXT(each, siblings);
        if (!each->is_closed)
            h2_stream_close(each, problem);
    }
}

void h2_connection_free(struct h2_connection *connection)
{
    if (!connection)
        return;
    if (!connection->is_over) {
        nghttp2_session_terminate_session(connection->session, NGHTTP2_NO_ERROR);
        nghttp2_session_send(connection->session);
    }
    end_all(connection, NULL);
    nghttp2_session_del(connection->session);
    free(connection);
}

void h2_connection_receive(struct h2_connection *connection)
{
    struct stream *stream = connection->stream;
    ssize_t result = 0;

    if (!connection->is_over && stream->input.length &&
        nghttp2_session_get_outbound_queue_size(connection->session) > UNREAD_LIMIT)
        end_all(connection, "it goes on sending, and reads nothing");
    if (!connection->is_over && stream->input.length)
        result = nghttp2_session_mem_recv(connection->session, (const uint8_t *)stream->input.bytes,
                                          stream->input.length);
    buffer_clear(&stream->input);
    if (connection->is_over)
        return;
    if (result < 0)
        end_all(connection, nghttp2_strerror((int)result));
    else if (stream->ended)
        end_all(connection,
                stream_tls_problem(stream) ?: "it closed the connection without an answer");
}

bool h2_connection_sync(struct h2_connection *connection)
{
    nghttp2_session *session = connection->session;

    if (!connection->is_over &&
        (nghttp2_session_send(session) != 0 ||
         (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session))))
        end_all(connection, "it broke the rules of HTTP/2");
    bool again = stream_sync(connection->stream) || connection->has_changed;
    connection->has_changed = false;
    return again;
}

bool h2_connection_is_over(const struct h2_connection *connection)
{
    return connection->is_over;
}

bool h2_connection_is_ready(const struct h2_connection *connection)
{
    return !connection->is_over && !connection->stream->sealed && h2_queue_has_room(connection) &&
           nghttp2_session_check_request_allowed(connection->session);
}

bool h2_connection_is_held(const struct h2_connection *connection)
{
    const struct h2_stream *stream;

    TAILQ_FOREACH (stream, &connection->streams, siblings)
        if (stream->is_held)
            return true;
    return false;
}

bool h2_connection_is_idle(const struct h2_connection *connection)
{
    return TAILQ_EMPTY(&connection->streams);
}
