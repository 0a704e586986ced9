#include "tests/fuzz/heard.h"

#include "lib/host/percent.h"
#include "proxy/http/parser.h"
#include "tests/fuzz/fuzz.h"

#include <nghttp2/nghttp2.h>

static void check_part(struct arena *arena, const char *name, const char *value)
{
    size_t length = strcspn(value, "?");
    const char *path = arena_printf(arena, "%s/", percent_decode(arena, value, &length));

    if (!strcmp(name, ":method"))
        REQUIRE(!strcmp(value, "GET") || !strcmp(value, "HEAD") || !strcmp(value, "POST"));
    else if (!strcmp(name, ":path"))
        REQUIRE(!strncmp(path, "/open/", strlen("/open/")) && !strstr(path, "/../"));
    else if (!strcmp(name, ":authority") || !strcasecmp(name, "Host"))
        REQUIRE(strcspn(value, ":") == strlen(RULED_HOST) &&
                !strncmp(value, RULED_HOST, strlen(RULED_HOST)));
    REQUIRE(strcasecmp(name, "X-HTTP-Method-Override") != 0);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *arena)
{
    (void)session;
    (void)frame;
    (void)flags;
    check_part(arena, arena_strndup(arena, (const char *)name, name_length),
               arena_strndup(arena, (const char *)value, value_length));
    return 0;
}

static void check_http_2(const struct buffer *heard, struct arena *arena)
{
    nghttp2_session_callbacks *calls;
    nghttp2_session *session;

    REQUIRE(nghttp2_session_callbacks_new(&calls) == 0);
    nghttp2_session_callbacks_set_on_header_callback(calls, on_header);
    REQUIRE(nghttp2_session_server_new(&session, calls, arena) == 0);
    nghttp2_session_mem_recv(session, (const uint8_t *)heard->bytes, heard->length);
    nghttp2_session_del(session);
    nghttp2_session_callbacks_del(calls);
}

static void check_http_1(struct buffer *heard, struct arena *arena)
{
    struct http_parser *parser = http_parser_new(EXPECT_REQUEST);
    const struct http_message *request = http_parser_message(parser);
    struct buffer body = {0};

    while (heard->length && !request->upgrade) {
        http_parser_restart(parser, EXPECT_REQUEST);
        /* HTTP/2 has paths that llhttp does not read. */
        if (http_parser_read_head(parser, heard) != PARSE_COMPLETE)
            break;
        REQUIRE(http_parser_read_body(parser, heard, &body) != PARSE_INVALID);
        REQUIRE(http_message_find(request, "Host", NULL) == 1);
        check_part(arena, ":method", request->method);
        check_part(arena, ":path", request->target);
        VEC_EACH (field, &request->headers)
            check_part(arena, field->name, field->value);
        VEC_EACH (field, &request->trailers)
            check_part(arena, field->name, field->value);
    }
    REQUIRE(!heard->length || request->upgrade || !memcmp(heard->bytes, "GET /", 5) ||
            !memcmp(heard->bytes, "HEAD ", 5) || !memcmp(heard->bytes, "POST ", 5));
    buffer_clear(&body);
    http_parser_free(parser);
}

void heard_check_ruled(struct buffer *heard, struct arena *arena)
{
    if (heard->length >= NGHTTP2_CLIENT_MAGIC_LEN &&
        !memcmp(heard->bytes, NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN))
        check_http_2(heard, arena);
    else
        check_http_1(heard, arena);
    buffer_clear(heard);
}
