#include "proxy/rewrite/sigv4.h"

#include "lib/host/percent.h"
#include "proxy/memory.h"
#include "proxy/net/buffer.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *hex(struct arena *arena, const uint8_t digest[static SHA256_DIGEST_LENGTH])
{
    char *text = arena_alloc(arena, 2 * SHA256_DIGEST_LENGTH + 1);

    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        snprintf(text + 2 * i, sizeof("00"), "%02x", digest[i]);
    return text;
}

const char *sigv4_hash(struct arena *arena, const char *bytes, size_t length)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];

    memory_require(SHA256((const uint8_t *)bytes, length, digest));
    return hex(arena, digest);
}

static const char *take_text(struct arena *arena, struct buffer *buffer)
{
    const char *text = buffer->length ? arena_strndup(arena, buffer->bytes, buffer->length) : "";

    buffer_clear(buffer);
    return text;
}

static void add_path(struct buffer *out, struct arena *arena, const struct sigv4_request *request)
{
    size_t length = strcspn(request->target, "?");
    char *rest = arena_strndup(arena, request->target, length);
    string_list segments = {0};

    if (!request->normalise) {
        /* Only what may not stand in a URL at all is encoded. */
        buffer_printf(out, "%s",
                      length ? percent_encode(arena, rest, length, "/%!$&'()*+,;=:@") : "/");
        return;
    }
    for (const char *segment; (segment = strtok_r(rest, "/", &rest));) {
        if (!strcmp(segment, ".."))
            segments.count -= segments.count > 0;
        else if (strcmp(segment, ".") != 0)
            VEC_PUSH(arena, &segments, segment);
    }
    VEC_EACH (segment, &segments)
        buffer_printf(out, "/%s", percent_encode(arena, *segment, strlen(*segment), ""));
    if (segments.count == 0 || request->target[length - 1] == '/')
        buffer_printf(out, "/");
}

static const char *encode_again(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    const char *decoded = percent_decode(arena, text, &length);

    return percent_encode(arena, decoded, length, "");
}

static int compare_parameters(const void *one, const void *other)
{
    const struct http_field *first = one;
    const struct http_field *second = other;
    int order = strcmp(first->name, second->name);

    return order ? order : strcmp(first->value, second->value);
}

static void add_query(struct buffer *out, struct arena *arena, const char *target)
{
    const char *query = strchr(target, '?');
    char *rest = arena_strdup(arena, query ? query + 1 : "");
    http_fields parameters = {0};

    for (char *plus = rest; (plus = strchr(plus, '+'));)
        *plus = ' ';
    for (char *value; (value = strtok_r(rest, "&", &rest));) {
        const char *name = encode_again(arena, strsep(&value, "="));
        VEC_PUSH(arena, &parameters,
                 (struct http_field){name, value ? encode_again(arena, value) : ""});
    }
    if (parameters.count)
        qsort(parameters.items, parameters.count, sizeof(*parameters.items), compare_parameters);
    VEC_EACH (each, &parameters)
        buffer_printf(out, "%s%s=%s", each == parameters.items ? "" : "&", each->name, each->value);
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

/* In lower case, sorted, each once. */
static string_list header_names(struct arena *arena, const http_fields *headers)
{
    string_list names = {0};
    string_list unique = {0};

    VEC_EACH (header, headers) {
        char *name = arena_strdup(arena, header->name);
        for (char *at = name; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        VEC_PUSH(arena, &names, name);
    }
    if (names.count)
        qsort(names.items, names.count, sizeof(*names.items), compare_names);
    VEC_EACH (name, &names)
        if (name == names.items || strcmp(*name, name[-1]) != 0)
            VEC_PUSH(arena, &unique, *name);
    return unique;
}

static void add_header(struct buffer *out, struct arena *arena, const http_fields *headers,
                       const char *name)
{
    const char *separator = ":";

    buffer_printf(out, "%s", name);
    VEC_EACH (header, headers) {
        if (strcasecmp(header->name, name) != 0)
            continue;
        char *rest = arena_strdup(arena, header->value);
        const char *blank = "";
        buffer_printf(out, "%s", separator);
        for (const char *word; (word = strtok_r(rest, " \t\n", &rest)); blank = " ")
            buffer_printf(out, "%s%s", blank, word);
        separator = ",";
    }
    buffer_printf(out, "\n");
}

const char *sigv4_signed_headers(struct arena *arena, const struct sigv4_request *request)
{
    string_list names = header_names(arena, &request->headers);
    struct buffer out = {0};

    VEC_EACH (name, &names)
        buffer_printf(&out, "%s%s", out.length ? ";" : "", *name);
    return take_text(arena, &out);
}

const char *sigv4_canonical_request(struct arena *arena, const struct sigv4_request *request)
{
    string_list names = header_names(arena, &request->headers);
    struct buffer out = {0};

    buffer_printf(&out, "%s\n", request->method);
    add_path(&out, arena, request);
    buffer_printf(&out, "\n");
    add_query(&out, arena, request->target);
    buffer_printf(&out, "\n");
    VEC_EACH (name, &names)
        add_header(&out, arena, &request->headers, *name);
    buffer_printf(&out, "\n%s\n%s", sigv4_signed_headers(arena, request), request->payload_hash);
    return take_text(arena, &out);
}

const char *sigv4_signature(struct arena *arena, const struct sigv4_request *request,
                            const char *secret_key)
{
    const char *canonical = sigv4_canonical_request(arena, request);
    const char *steps[] = {request->day, request->region, request->service, "aws4_request",
                           arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s/%s/%s/aws4_request\n%s",
                                        request->time, request->day, request->region,
                                        request->service,
                                        sigv4_hash(arena, canonical, strlen(canonical)))};
    const void *key = arena_printf(arena, "AWS4%s", secret_key);
    size_t length = strlen(key);

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        key =
            memory_require(HMAC(EVP_sha256(), key, (int)length, (const uint8_t *)steps[i],
                                strlen(steps[i]), arena_alloc(arena, SHA256_DIGEST_LENGTH), NULL));
        length = SHA256_DIGEST_LENGTH;
    }
    return hex(arena, key);
}
