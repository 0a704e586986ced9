/* HTTP/1 framing. */
#include "tests/fuzz/fuzz.h"

#include "proxy/http/parser.h"
#include "proxy/http/writer.h"

struct reading {
    enum parse_result result;
    struct buffer rest;    /* of the input, if the message is complete */
    struct buffer written; /* the message, as the proxy would pass it on */
};

static void check_fields(const http_fields *fields)
{
    VEC_EACH (field, fields) {
        REQUIRE(*field->name && !strpbrk(field->name, ": \t\r\n"));
        REQUIRE(!strpbrk(field->value, "\r\n"));
    }
}

static void write_out(struct buffer *out, const struct http_message *message, struct buffer *body)
{
    static const struct http_site site = {.target = {.name = "ok.test", .port = HTTP_PORT}};
    size_t lengths = http_message_find(message, "Content-Length", NULL);

    check_fields(&message->headers);
    check_fields(&message->trailers);
    REQUIRE(!strpbrk(message->target, " \t\r\n") && !strpbrk(message->reason, "\r\n"));
    REQUIRE(lengths + http_message_find(message, "Transfer-Encoding", NULL) <= 1);
    REQUIRE(message->framing != FRAMING_LENGTH || message->length == body->length);
    REQUIRE(message->framing != FRAMING_NO_BODY || body->length == 0);
    if (message->method)
        http_write_request(out, message, &(struct http_hop){.site = &site});
    else
        http_write_response(out, message, message->framing, NULL);
    http_write_body(out, message->framing, body);
    http_write_body_end(out, message->framing, &message->trailers);
}

static struct reading read_in_steps(enum http_expected expected, const char *bytes, size_t length,
                                    size_t step)
{
    struct http_parser *parser = http_parser_new(expected);
    struct reading reading = {PARSE_NEEDS_MORE};
    struct buffer body = {0};
    bool in_body = false;

    while (length && reading.result == PARSE_NEEDS_MORE) {
        size_t size = step < length ? step : length;
        buffer_add(&reading.rest, bytes, size);
        bytes += size;
        length -= size;
        if (!in_body)
            reading.result = http_parser_read_head(parser, &reading.rest);
        in_body |= reading.result == PARSE_COMPLETE;
        if (in_body)
            reading.result = http_parser_read_body(parser, &reading.rest, &body);
    }
    if (in_body && http_parser_message(parser)->framing == FRAMING_UNTIL_CLOSE)
        reading.result = PARSE_COMPLETE;
    buffer_add(&reading.rest, bytes, length);
    if (reading.result == PARSE_COMPLETE)
        write_out(&reading.written, http_parser_message(parser), &body);
    else
        buffer_clear(&reading.rest);
    buffer_clear(&body);
    http_parser_free(parser);
    return reading;
}

static bool same(const struct buffer *one, const struct buffer *other)
{
    return one->length == other->length &&
           (!one->length || !memcmp(one->bytes, other->bytes, one->length));
}

/*
 * A message reads the same however it is cut. What the proxy writes for it is exactly one message,
 * which it would write the same way again.
 */
FUZZ(http)
{
    enum http_expected expected = input_byte(input) % (EXPECT_RESPONSE_TO_HEAD + 1);
    size_t step = input_byte(input) % 16 + 1;
    struct reading whole = read_in_steps(expected, input->bytes, input->left, SIZE_MAX);
    struct reading cut = read_in_steps(expected, input->bytes, input->left, step);
    struct reading again =
        read_in_steps(expected, whole.written.bytes, whole.written.length, SIZE_MAX);

    REQUIRE((whole.result == PARSE_COMPLETE) == (cut.result == PARSE_COMPLETE));
    REQUIRE(same(&whole.written, &cut.written) && same(&whole.rest, &cut.rest));
    REQUIRE(same(&whole.written, &again.written) && !again.rest.length);
    buffer_clear(&whole.rest);
    buffer_clear(&whole.written);
    buffer_clear(&cut.rest);
    buffer_clear(&cut.written);
    buffer_clear(&again.written);
}
