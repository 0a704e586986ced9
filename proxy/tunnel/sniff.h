/* What a client's first bytes in a tunnel say. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"
#include "proxy/tls/hello.h"

/*
 * For a whole hello: whether it is known to name no other host than `target`. If not, the client
 * is queued an alert and the command's stderr is told.
 */
bool sniff_hello(struct proxy *proxy, struct stream *client, const struct host_target *target,
                 enum tls_hello_kind kind, const struct tls_hello *hello);

enum plain_kind {
    PLAIN_INCOMPLETE, /* ask again with more bytes */
    PLAIN_HTTP_1,
    PLAIN_HTTP_2,
    PLAIN_OTHER,
};

/* For bytes that are not TLS: whether they start with a request line. */
enum plain_kind sniff_plain(const char *bytes, size_t length);

/* Whether a server's first bytes are HTTP/2's SETTINGS, which may come ahead of the client's. */
bool sniff_greets_in_http_2(const struct buffer *input);
