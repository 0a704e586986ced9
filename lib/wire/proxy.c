#include "lib/wire/proxy.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"

#include <string.h>

static bool send_with_blob(int socket, struct message *message, const void *bytes, size_t length)
{
    AUTO_CLOSE int blob = bytes ? blob_make(bytes, length) : -1;

    message->fd = blob;
    return (!bytes || blob >= 0) && message_send(socket, message, 0);
}

static bool send_named(int socket, enum proxy_message type, enum proxy_value kind, const char *name,
                       const void *bytes, size_t length)
{
    struct message message;

    message_start(&message, type);
    message_put_number(&message, kind);
    message_put_text(&message, name);
    return send_with_blob(socket, &message, bytes, length);
}

bool proxy_send_bare(int socket, enum proxy_message type)
{
    struct message message;

    message_start(&message, type);
    return message_send(socket, &message, 0);
}

bool proxy_send_text(int socket, enum proxy_message type, const char *text)
{
    struct message message;

    message_start(&message, type);
    return send_with_blob(socket, &message, text, strlen(text));
}

bool proxy_send_encoded_policy(int socket, const char *text)
{
    return proxy_send_text(socket, PROXY_POLICY, text);
}

bool proxy_send_value(int socket, enum proxy_value kind, const char *name, const void *bytes,
                      size_t length)
{
    return send_named(socket, PROXY_VALUE, kind, name, bytes, length);
}

bool proxy_send_masked(int socket, enum proxy_value kind, const char *name, const char *text)
{
    return send_named(socket, PROXY_MASKED, kind, name, text, text ? strlen(text) : 0);
}

bool proxy_send_seen(int socket, enum proxy_value kind, const char *name, const char *text)
{
    return send_named(socket, PROXY_SEEN, kind, name, text, strlen(text));
}
