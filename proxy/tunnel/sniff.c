#include "proxy/tunnel/sniff.h"

#include "proxy/http/route.h"

#include <string.h>

_Static_assert((int)TLS_HELLO_LIMIT <= (int)STREAM_WINDOW, "a stream must hold a whole hello");

static bool names_target(const struct tls_hello *hello, const struct host_target *target)
{
    struct host_target named;

    return host_target_parse(&named, hello->name, hello->name_length, target->port) &&
           http_same_host(&named, target);
}

bool sniff_hello(struct proxy *proxy, struct stream *client, const struct host_target *target,
                 enum tls_hello_kind kind, const struct tls_hello *hello)
{
    static const uint8_t access_denied_alert[] = {21, 3, 3, 0, 2, 2, 49};
    struct failure failure;

    if (kind == HELLO_MALFORMED) {
        failure_refuse_because(
            &failure, proxy, target,
            "the TLS handshake is malformed, so its server name can't be checked");
    } else if (kind == HELLO_NAMED && !names_target(hello, target)) {
        failure_refuse_mismatch(&failure, proxy, target, "the TLS handshake", hello->name,
                                hello->name_length);
    } else {
        return true;
    }
    buffer_add(&client->output, access_denied_alert, sizeof(access_denied_alert));
    return false;
}

enum plain_kind sniff_plain(const char *bytes, size_t length)
{
    static const char protocol[] = " HTTP/";
    const unsigned char *start = (const unsigned char *)bytes;
    const unsigned char *end = start + length;
    const unsigned char *at = start;

    while (at < end && *at && strchr(HTTP_TOKEN_CHARACTERS, *at))
        at++;
    if (at < end && (at == start || *at++ != ' '))
        return PLAIN_OTHER;
    while (at != end && *at > ' ')
        at++;
    for (const char *wanted = protocol; *wanted && at < end; wanted++)
        if (*at++ != (unsigned char)*wanted)
            return PLAIN_OTHER;
    if (at == end)
        return length < STREAM_WINDOW ? PLAIN_INCOMPLETE : PLAIN_OTHER;
    return *at == '2' ? PLAIN_HTTP_2 : PLAIN_HTTP_1;
}

bool sniff_greets_in_http_2(const struct buffer *input)
{
    /* A frame's header: a length of under 256 bytes, type 4, no flags, stream 0. */
    return input->length >= 9 && !memcmp(input->bytes, "\0\0", 2) &&
           !memcmp(input->bytes + 3, "\4\0\0\0\0\0", 6);
}
