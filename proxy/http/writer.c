#include "proxy/http/writer.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const char *const never_copied[] = {
    /* These concern one hop. */
    "Connection",
    "Keep-Alive",
    "Proxy-Authenticate",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Upgrade",
    /* These are written from what was parsed and checked. */
    "Content-Length",
    "Host",
    "Transfer-Encoding",
};

static const struct {
    const char *status;
    const char *label; /* for X-Proxy-Error */
} answers[] = {
    [FAILURE_UNLISTED] = {"403 Forbidden", "blocked-by-allowlist"},
    [FAILURE_BLOCKED] = {"403 Forbidden", "blocked-by-sandbox-runtime"},
    [FAILURE_MALFORMED] = {"400 Bad Request", "bad-request"},
    [FAILURE_OVERSIZED] = {"431 Request Header Fields Too Large", "bad-request"},
    [FAILURE_LOOKUP] = {"502 Bad Gateway", "lookup-failed"},
    [FAILURE_CONNECT] = {"502 Bad Gateway", "connect-failed"},
    [FAILURE_ORIGIN] = {"502 Bad Gateway", "bad-response"},
};

static bool is_copied(const struct http_message *message, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(never_copied); i++)
        if (!strcasecmp(name, never_copied[i]))
            return false;
    return !http_message_lists(message, "Connection", name);
}

static void write_text(struct buffer *out, const char *text)
{
    buffer_add(out, text, strlen(text));
}

static void write_field(struct buffer *out, const char *name, const char *value)
{
    write_text(out, name);
    write_text(out, ": ");
    write_text(out, value);
    write_text(out, "\r\n");
}

static void copy_fields(struct buffer *out, const struct http_message *message,
                        const http_fields *fields)
{
    VEC_EACH (field, fields)
        if (is_copied(message, field->name))
            write_field(out, field->name, field->value);
}

static void write_headers(struct buffer *out, const struct http_message *message,
                          enum http_framing framing, const char *upgrade, const char *connection)
{
    copy_fields(out, message, &message->headers);
    if (framing == FRAMING_CHUNKED)
        write_field(out, "Transfer-Encoding", "chunked");
    else if (message->has_length)
        buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", message->length);
    if (upgrade) {
        write_field(out, "Upgrade", upgrade);
        write_field(out, "Connection", "Upgrade");
    } else if (connection) {
        write_field(out, "Connection", connection);
    }
    write_text(out, "\r\n");
}

void http_write_request(struct buffer *out, const struct http_message *request,
                        const struct http_route *route)
{
    char host[HOST_TARGET_TEXT_SIZE];

    buffer_printf(out, "%s %s%.*s HTTP/1.1\r\n", request->method, route->path[0] == '/' ? "" : "/",
                  (int)strcspn(route->path, "#"), route->path);
    write_field(out, "Host", host_target_format(host, &route->target, HTTP_PORT));
    write_headers(out, request, request->framing, route->upgrade,
                  request->keep_alive ? NULL : "close");
}

void http_write_response(struct buffer *out, const struct http_message *response,
                         enum http_framing framing, const char *connection)
{
    buffer_printf(out, "HTTP/1.1 %u %s\r\n", response->status, response->reason);
    write_headers(out, response, framing, response->upgrade, connection);
}

void http_write_body(struct buffer *out, enum http_framing framing, struct buffer *piece)
{
    bool as_chunk = framing == FRAMING_CHUNKED && piece->length;

    if (as_chunk)
        buffer_printf(out, "%zx\r\n", piece->length);
    buffer_move(out, piece);
    if (as_chunk)
        write_text(out, "\r\n");
}

void http_write_body_end(struct buffer *out, enum http_framing framing,
                         const struct http_message *message)
{
    if (framing != FRAMING_CHUNKED)
        return;
    write_text(out, "0\r\n");
    copy_fields(out, message, &message->trailers);
    write_text(out, "\r\n");
}

void http_write_failure(struct buffer *out, const struct http_message *request,
                        const struct failure *failure)
{
    struct buffer body = {0};

    buffer_printf(&body, "sbxsh: %s\n", failure->text);
    buffer_printf(out, "HTTP/1.1 %s\r\n", answers[failure->kind].status);
    write_field(out, "X-Proxy-Error", answers[failure->kind].label);
    write_field(out, "Content-Type", "text/plain; charset=utf-8");
    buffer_printf(out, "Content-Length: %zu\r\nConnection: close\r\n\r\n", body.length);
    if (http_message_has_method(request, "HEAD"))
        buffer_clear(&body);
    buffer_move(out, &body);
}
