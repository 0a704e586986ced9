/* Finds the server name (SNI) in the first bytes that a client sends. */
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

struct tls_server_name {
    char bytes[255]; /* as sent, with no NUL added */
    size_t length;
};

/* The hello may be spread over several records. `name` is set for HELLO_NAMED. */
enum tls_hello_kind tls_hello_read(struct tls_server_name *name, const void *bytes, size_t length);
