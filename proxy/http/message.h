/* An HTTP/1 request or response in parsed parts, less its body. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum http_framing {
    FRAMING_NO_BODY,
    FRAMING_LENGTH,
    FRAMING_CHUNKED,
    FRAMING_UNTIL_CLOSE,
};

/* The name is a token. The value is trimmed, and holds no control character but tab. */
struct http_field {
    const char *name;
    const char *value;
};

typedef VEC(struct http_field) http_fields;

struct http_message {
    const char *method; /* of a request */
    const char *target;
    unsigned status; /* of a response */
    const char *reason;

    bool is_http_1_0; /* else it is 1.1 */
    bool keep_alive;
    const char *upgrade; /* the protocols that it asks for or switches to, or NULL */
    enum http_framing framing;
    bool has_length; /* also where no body follows, as in the answer to HEAD */
    uint64_t length;
    http_fields headers;
    http_fields trailers;
};

/* Returns how many headers have this name. `value`, unless NULL, gets that of the last one. */
size_t http_message_find(const struct http_message *message, const char *name, const char **value);

/* Whether a header of this name has `token` in its comma-separated list. */
bool http_message_lists(const struct http_message *message, const char *name, const char *token);

bool http_message_has_method(const struct http_message *message, const char *method);
