/* Finds the server name (SNI) and the protocols (ALPN) in the first bytes that a client sends. */
#pragma once

#include <stddef.h>

enum {
    TLS_HELLO_LIMIT = 32 * 1024 /* bytes on the wire; hellos with post-quantum keys take 2 KiB */
};

enum tls_hello_kind {
    HELLO_INCOMPLETE, /* ask again with more bytes */
    HELLO_NOT_TLS,
    HELLO_MALFORMED, /* TLS, but its name can't be told for certain */
    HELLO_UNNAMED,
    HELLO_NAMED,
};

enum {
    ALPN_HTTP_1 = 1, /* HTTP/1.1 */
    ALPN_HTTP_2 = 2,
    ALPN_HTTP_1_0 = 4,
    ALPN_OTHER = 8,
};

struct tls_hello {
    char name[255]; /* for HELLO_NAMED: as sent, with no NUL added */
    size_t name_length;
    unsigned protocols; /* the ALPN_ values of all that it offers */
};

/* The hello may be spread over several records. */
enum tls_hello_kind tls_hello_read(struct tls_hello *found, const void *bytes, size_t length);

/* Returns one of the ALPN_ values. */
unsigned tls_protocol_named(const void *name, size_t length);
