#include "proxy/http/writer.h"

#include <inttypes.h>
#include <string.h>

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
        if (http_field_is_passed_on(message, field->name))
            write_field(out, field->name, field->value);
}

static void write_headers(struct buffer *out, const struct http_message *message,
                          enum http_framing framing, const char *upgrade, const char *connection)
{
    copy_fields(out, message, &message->headers);
    if (framing == FRAMING_CHUNKED)
        write_field(out, "Transfer-Encoding", "chunked");
    else if (message->has_length && framing != FRAMING_UNTIL_CLOSE)
        buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", message->length);
    if (upgrade) {
        write_field(out, "Upgrade", upgrade);
        write_field(out, "Connection", "Upgrade");
    } else if (connection) {
        write_field(out, "Connection", connection);
    }
    write_text(out, "\r\n");
}

/* HTTP/2 needs no length to say that no body follows, where servers of HTTP/1 insist on one. */
static bool lacks_length(const struct http_message *request)
{
    return request->is_http_2 && request->framing == FRAMING_NO_BODY && !request->has_length &&
           http_message_expects_body(request);
}

void http_write_request(struct buffer *out, const struct http_message *request,
                        const struct http_hop *hop)
{
    char host[HOST_TARGET_TEXT_SIZE];

    http_site_format(host, hop->site);
    buffer_printf(out, "%s %s%s%s HTTP/1.1\r\n", request->method, hop->is_proxy ? "http://" : "",
                  hop->is_proxy ? host : "",
                  hop->is_proxy && !strcmp(request->target, "*") ? "" : request->target);
    write_field(out, "Host", host);
    if (hop->is_proxy && hop->authorization)
        write_field(out, "Proxy-Authorization", hop->authorization);
    if (lacks_length(request))
        write_field(out, "Content-Length", "0");
    write_headers(out, request, request->framing, request->upgrade,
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

void http_write_body_end(struct buffer *out, enum http_framing framing, const http_fields *trailers)
{
    if (framing != FRAMING_CHUNKED)
        return;
    write_text(out, "0\r\n");
    copy_fields(out, NULL, trailers);
    write_text(out, "\r\n");
}
