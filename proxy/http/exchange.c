#include "proxy/http/exchange.h"

#include "proxy/http/writer.h"

enum {
    STATUS_SWITCHING = 101,
    STATUS_FIRST_FINAL = 200,
};

static void expect_response(struct http_exchange *exchange)
{
    bool is_head = http_message_has_method(http_parser_message(exchange->request), "HEAD");

    http_parser_restart(exchange->response, is_head ? EXPECT_RESPONSE_TO_HEAD : EXPECT_RESPONSE);
}

void http_exchange_begin(struct http_exchange *exchange)
{
    http_write_request(&exchange->origin->output, http_parser_message(exchange->request),
                       exchange->route);
    expect_response(exchange);
}

static enum parse_result relay_body(struct http_parser *parser, struct stream *from,
                                    struct stream *to, enum http_framing framing)
{
    const struct http_message *message = http_parser_message(parser);
    struct buffer piece = {0};

    if (!stream_has_room(to) && message->framing != FRAMING_NO_BODY)
        return PARSE_NEEDS_MORE;
    enum parse_result result =
        http_parser_read_body(parser, &from->input, from->ended && !from->reset, &piece);
    http_write_body(&to->output, framing, &piece);
    if (result == PARSE_COMPLETE)
        http_write_body_end(&to->output, framing, message);
    return result == PARSE_NEEDS_MORE && from->ended ? PARSE_INVALID : result;
}

static enum exchange_state relay_request(struct http_exchange *exchange, struct failure *failure)
{
    enum parse_result result = relay_body(exchange->request, exchange->client, exchange->origin,
                                          http_parser_message(exchange->request)->framing);

    exchange->request_done = result == PARSE_COMPLETE;
    if (result == PARSE_COMPLETE || result == PARSE_NEEDS_MORE)
        return EXCHANGE_RUNNING;
    if (exchange->answering)
        return exchange->response_done ? EXCHANGE_DONE : EXCHANGE_BROKEN;
    failure_set(failure, FAILURE_MALFORMED, "bad request: its body is malformed or cut short");
    return EXCHANGE_FAILED;
}

static enum exchange_state blame_origin(const struct http_exchange *exchange, const char *problem,
                                        struct failure *failure)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(failure, FAILURE_ORIGIN, "bad response from %s: %s",
                host_target_format(host, &exchange->route->target, 0), problem);
    return EXCHANGE_FAILED;
}

static void begin_answer(struct http_exchange *exchange)
{
    const struct http_message *request = http_parser_message(exchange->request);
    const struct http_message *response = http_parser_message(exchange->response);
    const char *kept = request->is_http_1_0 ? "keep-alive" : NULL;

    exchange->answering = true;
    exchange->framing = response->framing;
    if (response->framing == FRAMING_CHUNKED && request->is_http_1_0)
        exchange->framing = FRAMING_UNTIL_CLOSE;
    /* After an early answer, nobody knows whether the rest of the request will come. */
    exchange->keep_client =
        request->keep_alive && exchange->request_done && exchange->framing != FRAMING_UNTIL_CLOSE;
    exchange->keep_origin = exchange->keep_client && response->keep_alive;
    http_write_response(&exchange->client->output, response, exchange->framing,
                        exchange->keep_client ? kept : "close");
}

static enum exchange_state pass_on_head(struct http_exchange *exchange, struct failure *failure)
{
    const struct http_message *response = http_parser_message(exchange->response);
    bool switching = response->status == STATUS_SWITCHING;

    if (response->status >= STATUS_FIRST_FINAL) {
        begin_answer(exchange);
        return EXCHANGE_RUNNING;
    }
    if (switching && !(exchange->route->upgrade && response->upgrade && exchange->request_done))
        return blame_origin(exchange, "it switched protocols unasked", failure);
    if (!http_parser_message(exchange->request)->is_http_1_0)
        http_write_response(&exchange->client->output, response, FRAMING_NO_BODY, NULL);
    expect_response(exchange);
    return switching ? EXCHANGE_UPGRADED : EXCHANGE_RUNNING;
}

/* Passes on interim responses, up to and with the head of the final one. */
static enum exchange_state relay_heads(struct http_exchange *exchange, struct failure *failure)
{
    struct stream *origin = exchange->origin;
    enum exchange_state state = EXCHANGE_RUNNING;

    exchange->origin_spoke |= origin->input.length > 0;
    while (state == EXCHANGE_RUNNING && !exchange->answering && stream_has_room(exchange->client)) {
        enum parse_result result = http_parser_read_head(exchange->response, &origin->input);
        if (result == PARSE_COMPLETE)
            state = pass_on_head(exchange, failure);
        else if (result != PARSE_NEEDS_MORE)
            state = blame_origin(exchange, http_parser_problem(exchange->response), failure);
        else if (!origin->ended)
            break;
        /* The origin gave up an idle connection. Only the client knows if it is safe to retry. */
        else if (exchange->origin_was_used && !exchange->origin_spoke)
            state = EXCHANGE_DONE;
        else
            state = blame_origin(exchange, "it closed the connection without an answer", failure);
    }
    return state;
}

static enum exchange_state relay_response(struct http_exchange *exchange, struct failure *failure)
{
    enum exchange_state state = relay_heads(exchange, failure);

    if (state != EXCHANGE_RUNNING || !exchange->answering)
        return state;
    enum parse_result result =
        relay_body(exchange->response, exchange->origin, exchange->client, exchange->framing);
    if (result != PARSE_COMPLETE)
        return result == PARSE_NEEDS_MORE ? EXCHANGE_RUNNING : EXCHANGE_BROKEN;
    exchange->response_done = true;
    if (!exchange->keep_client)
        stream_finish(exchange->client);
    return EXCHANGE_RUNNING;
}

enum exchange_state http_exchange_advance(struct http_exchange *exchange, struct failure *failure)
{
    struct stream *client = exchange->client;
    struct stream *origin = exchange->origin;
    enum exchange_state state = EXCHANGE_RUNNING;

    if (client->sealed && !exchange->response_done)
        return EXCHANGE_BROKEN;
    if (!exchange->request_done)
        state = relay_request(exchange, failure);
    if (state == EXCHANGE_RUNNING && !exchange->response_done)
        state = relay_response(exchange, failure);
    if (state != EXCHANGE_RUNNING)
        return state;
    if (exchange->response_done && (exchange->request_done || origin->ended || origin->sealed))
        return EXCHANGE_DONE;
    /* A client that left and one that only stopped sending look alike; the origin decides. */
    if (exchange->request_done && stream_is_spent(client))
        stream_finish(origin);
    return EXCHANGE_RUNNING;
}
