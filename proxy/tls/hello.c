#include "proxy/tls/hello.h"

#include "lib/base/cursor.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    RECORD_FIRST_TYPE = 20,
    RECORD_HANDSHAKE = 22,
    RECORD_LAST_TYPE = 24,
    RECORD_MAJOR_VERSION = 3,
    MESSAGE_CLIENT_HELLO = 1,
    VERSION_AND_RANDOM_SIZE = 2 + 32,
    EXTENSION_SERVER_NAME = 0,
    EXTENSION_PROTOCOLS = 16,
    NAME_TYPE_HOST = 0,
};

static bool read_server_name(struct tls_hello *found, struct cursor extension)
{
    struct cursor list = cursor_vector(&extension, 2);
    size_t type = cursor_number(&list, 1);
    struct cursor host = cursor_vector(&list, 2);

    /* Servers differ in which of several names they use. */
    if (host.overrun || list.left || extension.left || type != NAME_TYPE_HOST ||
        host.left > sizeof(found->name))
        return false;
    memcpy(found->name, host.at, host.left);
    found->name_length = host.left;
    return true;
}

static bool is_text(const void *bytes, size_t length, const char *text)
{
    return length == strlen(text) && !memcmp(bytes, text, length);
}

unsigned tls_protocol_named(const void *name, size_t length)
{
    if (is_text(name, length, "h2"))
        return ALPN_HTTP_2;
    if (is_text(name, length, "http/1.1"))
        return ALPN_HTTP_1;
    return is_text(name, length, "http/1.0") ? ALPN_HTTP_1_0 : ALPN_OTHER;
}

static unsigned read_protocols(struct cursor extension)
{
    struct cursor list = cursor_vector(&extension, 2);
    unsigned protocols = 0;

    while (list.left) {
        struct cursor name = cursor_vector(&list, 1);
        protocols |= tls_protocol_named(name.at, name.left);
    }
    return protocols;
}

static enum tls_hello_kind read_hello(struct tls_hello *found, struct cursor hello)
{
    enum tls_hello_kind kind = HELLO_UNNAMED;

    cursor_take(&hello, VERSION_AND_RANDOM_SIZE);
    cursor_vector(&hello, 1); /* session */
    cursor_vector(&hello, 2); /* ciphers */
    cursor_vector(&hello, 1); /* compression */
    if (!hello.overrun && hello.left == 0)
        return HELLO_UNNAMED;
    struct cursor extensions = cursor_vector(&hello, 2);
    while (extensions.left) {
        size_t type = cursor_number(&extensions, 2);
        struct cursor extension = cursor_vector(&extensions, 2);
        if (type == EXTENSION_PROTOCOLS)
            found->protocols |= read_protocols(extension);
        if (type != EXTENSION_SERVER_NAME)
            continue;
        if (kind == HELLO_NAMED || !read_server_name(found, extension))
            return HELLO_MALFORMED;
        kind = HELLO_NAMED;
    }
    return extensions.overrun || hello.left ? HELLO_MALFORMED : kind;
}

/* Any record counts, since servers skip some kinds while they wait for the hello. */
static bool may_be_tls(const uint8_t *bytes, size_t length)
{
    return (length < 1 || (bytes[0] >= RECORD_FIRST_TYPE && bytes[0] <= RECORD_LAST_TYPE)) &&
           (length < 2 || bytes[1] == RECORD_MAJOR_VERSION);
}

enum tls_hello_kind tls_hello_read(struct tls_hello *found, const void *bytes, size_t length)
{
    struct cursor wire = {.at = bytes, .left = length < TLS_HELLO_LIMIT ? length : TLS_HELLO_LIMIT};
    uint8_t joined[TLS_HELLO_LIMIT];
    size_t used = 0;

    found->protocols = 0;
    if (!may_be_tls(bytes, length))
        return HELLO_NOT_TLS;
    while (wire.left) {
        size_t record_type = cursor_number(&wire, 1);
        cursor_take(&wire, 2); /* version */
        struct cursor record = cursor_vector(&wire, 2);
        if (record.overrun)
            break;
        if (record_type != RECORD_HANDSHAKE || record.left == 0)
            return HELLO_MALFORMED;
        memcpy(joined + used, record.at, record.left);
        used += record.left;

        struct cursor message = {.at = joined, .left = used};
        if (cursor_number(&message, 1) != MESSAGE_CLIENT_HELLO)
            return HELLO_MALFORMED;
        struct cursor hello = cursor_vector(&message, 3);
        if (!hello.overrun)
            return read_hello(found, hello);
    }
    return length < TLS_HELLO_LIMIT ? HELLO_INCOMPLETE : HELLO_MALFORMED;
}
