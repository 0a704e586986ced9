#include "proxy/http/h1.h"

static struct h1_end *h1_of(const struct http_end *end)
{
    return (struct h1_end *)((char *)end - offsetof(struct h1_end, end));
}

/* From here on the bytes are another protocol's, and last until the connection ends. */
static void switch_protocols(struct h1_end *h1)
{
    h1->now = (struct h1_progress){.framing = FRAMING_UNTIL_CLOSE, .switched = true};
    h1->keep = false;
}

static enum end_result blame(struct h1_end *h1, const char *problem)
{
    h1->end.problem = problem;
    if (h1->is_doubtful)
        return END_FOREIGN;
    return h1->was_used && !h1->now.spoke ? END_STALE : END_BROKEN;
}

static enum end_result read_response_head(struct http_end *end)
{
    struct h1_end *h1 = h1_of(end);
    struct stream *stream = h1->stream;

    if (h1->now.needs_restart)
        http_parser_restart(h1->parser,
                            h1->now.asked_for_head ? EXPECT_RESPONSE_TO_HEAD : EXPECT_RESPONSE);
    h1->now.spoke |= stream->input.length > 0;
    enum parse_result result = http_parser_read_head(h1->parser, &stream->input);
    h1->now.needs_restart = result == PARSE_COMPLETE;
    if (result == PARSE_NEEDS_MORE)
        return stream->ended ? blame(h1, stream_tls_problem(stream)
                                             ?: "it closed the connection without an answer")
                             : END_WAITING;
    if (result != PARSE_COMPLETE)
        return blame(h1, http_parser_problem(h1->parser));
    h1->is_doubtful = false;
    h1->now.answered = end->message->status >= STATUS_FIRST_FINAL;
    if (end->message->status == STATUS_SWITCHING)
        switch_protocols(h1);
    else if (end->message->status >= STATUS_FIRST_FINAL)
        h1->keep &= end->message->keep_alive && end->message->framing != FRAMING_UNTIL_CLOSE;
    return END_DONE;
}

static enum end_result read_body(struct http_end *end, struct buffer *piece)
{
    struct h1_end *h1 = h1_of(end);
    struct stream *stream = h1->stream;

    if (h1->now.switched || end->message->framing == FRAMING_UNTIL_CLOSE) {
        buffer_move(piece, &stream->input);
        if (!stream->ended)
            return END_WAITING;
        return stream->reset ? END_BROKEN : stream->cut ? END_CUT : END_DONE;
    }
    enum parse_result result = http_parser_read_body(h1->parser, &stream->input, piece);
    h1->now.read_all = result == PARSE_COMPLETE;
    if (result == PARSE_NEEDS_MORE && !stream->ended)
        return END_WAITING;
    return h1->now.read_all ? END_DONE : END_BROKEN;
}

static bool has_room(const struct http_end *end)
{
    return stream_has_room(h1_of(end)->stream);
}

static void write_request_head(struct http_end *end, const struct http_message *head)
{
    struct h1_end *h1 = h1_of(end);

    h1->now.framing = head->framing;
    h1->now.asked_for_head = http_message_has_method(head, "HEAD");
    h1->keep = head->keep_alive;
    http_write_request(&h1->stream->output, head, &h1->hop);
}

/* HTTP/2 needs no length to say that no body follows. */
static bool lacks_length(const struct http_message *request, const struct http_message *response)
{
    return response->framing == FRAMING_NO_BODY && !response->has_length &&
           http_status_has_body(response->status) && !http_message_has_method(request, "HEAD");
}

static void write_response_head(struct http_end *end, const struct http_message *head)
{
    struct h1_end *h1 = h1_of(end);
    const struct http_message *request = end->message;
    struct http_message response = *head;

    if (response.status < STATUS_FIRST_FINAL) {
        if (!request->is_http_1_0)
            http_write_response(&h1->stream->output, &response, FRAMING_NO_BODY, NULL);
        if (response.status == STATUS_SWITCHING)
            switch_protocols(h1);
        return;
    }
    if (lacks_length(request, &response)) {
        response.has_length = true;
        response.length = 0;
    }
    h1->now.framing = response.framing;
    if (response.framing == FRAMING_CHUNKED && request->is_http_1_0)
        h1->now.framing = FRAMING_UNTIL_CLOSE;
    /* After an early answer, nobody knows whether the rest of the request will come. */
    h1->keep = request->keep_alive && h1->now.read_all && !response.is_ours &&
               h1->now.framing != FRAMING_UNTIL_CLOSE;
    const char *kept = request->is_http_1_0 ? "keep-alive" : NULL;
    http_write_response(&h1->stream->output, &response, h1->now.framing, h1->keep ? kept : "close");
}

static void write_body(struct http_end *end, struct buffer *piece)
{
    struct h1_end *h1 = h1_of(end);

    http_write_body(&h1->stream->output, h1->now.framing, piece);
}

static void write_request_end(struct http_end *end, const http_fields *trailers)
{
    struct h1_end *h1 = h1_of(end);

    http_write_body_end(&h1->stream->output, h1->now.framing, trailers);
    h1->now.wrote_all = true;
    if (h1->now.switched)
        stream_finish(h1->stream);
}

static void write_response_end(struct http_end *end, const http_fields *trailers)
{
    struct h1_end *h1 = h1_of(end);

    write_request_end(end, trailers);
    if (!h1->keep)
        stream_finish(h1->stream);
}

static void write_cut(struct http_end *end)
{
    struct h1_end *h1 = h1_of(end);

    h1->keep = false;
    stream_cut(h1->stream);
}

static enum end_state state(const struct http_end *end)
{
    const struct stream *stream = h1_of(end)->stream;

    return stream->sealed ? END_GONE : stream_is_spent(stream) ? END_SILENT : END_OPEN;
}

static bool fall_silent(struct http_end *end)
{
    struct h1_end *h1 = h1_of(end);

    h1->keep = false;
    stream_finish(h1->stream);
    return true;
}

static void release(struct http_end *end)
{
    struct h1_end *h1 = h1_of(end);

    h1->keep &= h1->now.read_all && h1->now.wrote_all;
    h1->is_held = false;
    h1->was_used = true;
}

static struct http_end *hold(struct h1_end *h1, const struct http_end_calls *calls)
{
    h1->end = (struct http_end){.calls = calls, .message = http_parser_message(h1->parser)};
    h1->now = (struct h1_progress){.needs_restart = true};
    h1->is_held = true;
    h1->keep = false;
    return &h1->end;
}

struct http_end *h1_serve_client(struct h1_end *h1)
{
    static const struct http_end_calls calls = {
        .read_body = read_body,
        .has_room = has_room,
        .write_head = write_response_head,
        .write_body = write_body,
        .write_end = write_response_end,
        .write_cut = write_cut,
        .state = state,
        .release = release,
    };

    return hold(h1, &calls);
}

struct http_end *h1_ask_origin(struct h1_end *h1, const struct http_hop *hop)
{
    static const struct http_end_calls calls = {
        .read_head = read_response_head,
        .read_body = read_body,
        .has_room = has_room,
        .write_head = write_request_head,
        .write_body = write_body,
        .write_end = write_request_end,
        .state = state,
        .fall_silent = fall_silent,
        .release = release,
    };

    h1->hop = *hop;
    return hold(h1, &calls);
}

bool h1_is_ready(const struct h1_end *h1)
{
    const struct stream *stream = h1->stream;

    /* Whatever an idle origin says would be taken for the answer to the next request. */
    return (h1->keep || !h1->was_used) && !stream->ended && !stream->sealed &&
           stream->input.length == 0;
}

bool h1_was_answered(const struct h1_end *h1)
{
    return h1->now.answered;
}

bool h1_wrote_all(const struct h1_end *h1)
{
    return h1->now.wrote_all;
}
