#include "proxy/h2/fields.h"

#include "proxy/http/parser.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    FIELD_OVERHEAD = 4, /* as in HTTP/1, so that both have one limit */
    HEAD_OVERHEAD = 256,
};

static struct http_message *newest_head(const struct h2_stream *stream)
{
    return stream->heads.items[stream->heads.count - 1];
}

void h2_fields_begin(struct h2_stream *stream)
{
    if (stream->has_final_head) {
        stream->fields_size = 0;
        return;
    }
    struct http_message *head = arena_alloc(&stream->arena, sizeof(*head));
    *head =
        (struct http_message){.target = "", .reason = "", .is_http_2 = true, .keep_alive = true};
    VEC_PUSH(&stream->arena, &stream->heads, head);
    stream->fields_size += HEAD_OVERHEAD;
}

static const char *copy_trimmed(struct arena *arena, const char *value, size_t length)
{
    size_t start = strspn(value, " \t");

    while (length > start && (value[length - 1] == ' ' || value[length - 1] == '\t'))
        length--;
    return arena_strndup(arena, value + start, length - start);
}

/* nghttp2 has checked the form of each of these, and that none comes twice. */
static void add_to_head(struct h2_stream *stream, const char *name, const char *value)
{
    struct http_message *head = newest_head(stream);
    const char *host;

    if (!strcmp(name, ":method")) {
        head->method = value;
    } else if (!strcmp(name, ":path")) {
        head->target = value;
    } else if (!strcmp(name, ":status")) {
        head->status = (unsigned)strtoul(value, NULL, 10);
        head->reason = http_status_reason(head->status);
    } else if (!strcmp(name, "content-length")) {
        head->has_length = true;
        head->length = strtoull(value, NULL, 10);
    } else if (!strcmp(name, ":authority") || !strcmp(name, "host")) {
        /* The route judges them as one. */
        if (!http_message_find(head, "host", &host) || strcasecmp(host, value) != 0)
            VEC_PUSH(&stream->arena, &head->headers, (struct http_field){"host", value});
    } else if (name[0] != ':') {
        VEC_PUSH(&stream->arena, &head->headers, (struct http_field){name, value});
    }
}

bool h2_fields_add(struct h2_stream *stream, const char *name, size_t name_length,
                   const char *value, size_t value_length)
{
    struct http_message *head = newest_head(stream);
    const http_fields *fields = stream->has_final_head ? &head->trailers : &head->headers;

    stream->fields_size += name_length + value_length + FIELD_OVERHEAD;
    if (stream->fields_size > HTTP_HEAD_LIMIT || fields->count == HTTP_FIELD_LIMIT) {
        stream->end.problem = "its headers are too large";
        /* A request's head is read to its end, to be answered. */
        return stream->connection->side == H2_TO_CLIENT && !stream->has_final_head;
    }
    struct http_field field = {arena_strndup(&stream->arena, name, name_length),
                               copy_trimmed(&stream->arena, value, value_length)};
    if (stream->has_final_head)
        VEC_PUSH(&stream->arena, &head->trailers, field);
    else
        add_to_head(stream, field.name, field.value);
    return true;
}

/* HTTP/2 may send each cookie as a field of its own, which HTTP/1 does not allow. */
static void join_cookies(struct arena *arena, http_fields *headers)
{
    struct http_field *first = NULL;
    struct buffer joined = {0};
    size_t kept = 0;

    for (size_t i = 0; i < headers->count; i++) {
        struct http_field field = headers->items[i];
        bool is_cookie = !strcmp(field.name, "cookie");
        if (is_cookie && first) {
            buffer_printf(&joined, "; %s", field.value);
            continue;
        }
        headers->items[kept++] = field;
        if (is_cookie)
            first = &headers->items[kept - 1];
    }
    headers->count = kept;
    if (first && joined.length)
        first->value =
            arena_printf(arena, "%s%.*s", first->value, (int)joined.length, joined.bytes);
    buffer_clear(&joined);
}

static void settle_framing(const struct h2_stream *stream, struct http_message *head)
{
    if (stream->has_ended || stream->expects_no_body ||
        (!head->method && !http_status_has_body(head->status))) {
        head->framing = FRAMING_NO_BODY;
        return;
    }
    /* HTTP/1.1 has trailers only after chunks. */
    if (http_message_find(head, "trailer", NULL))
        head->has_length = false;
    head->framing = head->has_length ? FRAMING_LENGTH : FRAMING_CHUNKED;
}

void h2_fields_end(struct h2_stream *stream)
{
    struct http_message *head = newest_head(stream);

    if (stream->has_final_head)
        return;
    if (stream->connection->side == H2_TO_CLIENT)
        join_cookies(&stream->arena, &head->headers);
    settle_framing(stream, head);
    stream->heads_whole = stream->heads.count;
    stream->has_final_head =
        stream->connection->side == H2_TO_CLIENT || head->status >= STATUS_FIRST_FINAL;
}

/* nghttp2 makes the name lower case when it copies it. */
static void put(struct arena *arena, h2_field_list *list, const char *name, const char *value)
{
    VEC_PUSH(arena, list,
             (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                          NGHTTP2_NV_FLAG_NONE});
}

h2_field_list h2_fields_of_head(struct arena *arena, const struct http_message *head,
                                const struct http_site *site)
{
    h2_field_list list = {0};

    if (site) {
        put(arena, &list, ":method", head->method);
        put(arena, &list, ":scheme", site->is_secure ? "https" : "http");
        put(arena, &list, ":authority",
            http_site_format(arena_alloc(arena, HOST_TARGET_TEXT_SIZE), site));
        put(arena, &list, ":path", head->target);
    } else {
        put(arena, &list, ":status", arena_printf(arena, "%u", head->status));
    }
    VEC_EACH (field, &head->headers)
        if (http_field_is_passed_on(head, field->name))
            put(arena, &list, field->name, field->value);
    /* gRPC's servers insist on it. */
    if (site && http_message_lists(head, "TE", "trailers"))
        put(arena, &list, "te", "trailers");
    if (head->has_length && head->framing != FRAMING_CHUNKED &&
        (site || (head->status >= STATUS_FIRST_FINAL && head->status != STATUS_NO_CONTENT)))
        put(arena, &list, "content-length", arena_printf(arena, "%" PRIu64, head->length));
    return list;
}

h2_field_list h2_fields_of_trailers(struct arena *arena, const http_fields *trailers)
{
    h2_field_list list = {0};

    VEC_EACH (field, trailers)
        if (http_field_is_passed_on(NULL, field->name))
            put(arena, &list, arena_strdup(arena, field->name), arena_strdup(arena, field->value));
    return list;
}
