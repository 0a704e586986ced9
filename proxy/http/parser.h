/* Reads HTTP/1 messages one at a time. Whatever two parsers could read differently is invalid. */
#pragma once

#include "proxy/http/message.h"
#include "proxy/net/buffer.h"

enum {
    HTTP_HEAD_LIMIT = 64 * 1024, /* bytes of a head, and again of trailers */
    HTTP_FIELD_LIMIT = 256,
};

enum http_expected {
    EXPECT_REQUEST,
    EXPECT_RESPONSE,
    EXPECT_RESPONSE_TO_HEAD,
};

enum parse_result {
    PARSE_NEEDS_MORE,
    PARSE_COMPLETE,
    PARSE_INVALID,
    PARSE_OVERSIZED,
};

struct http_parser;

struct http_parser *http_parser_new(enum http_expected expected) __attribute__((returns_nonnull));
void http_parser_free(struct http_parser *parser);

/* Forgets the message, to read another. */
void http_parser_restart(struct http_parser *parser, enum http_expected expected);

/* Takes bytes from `input`, no further than the end of the head. */
enum parse_result http_parser_read_head(struct http_parser *parser, struct buffer *input);

/*
 * Once the head is complete: takes bytes from `input`, no further than the end of the message, and
 * adds the body's to `body` without their framing. Only the caller can know where one of
 * FRAMING_UNTIL_CLOSE ends.
 */
enum parse_result http_parser_read_body(struct http_parser *parser, struct buffer *input,
                                        struct buffer *body);

/* The same pointer for the parser's whole life. It holds a message from a complete head on. */
const struct http_message *http_parser_message(const struct http_parser *parser);

/* What was wrong, after PARSE_INVALID or PARSE_OVERSIZED. */
const char *http_parser_problem(const struct http_parser *parser);
