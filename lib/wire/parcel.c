#include "lib/wire/parcel.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"

#include <string.h>

enum {
    PARCEL_LIMIT = 512 << 20
};

bool parcel_send(int socket, struct message *message, const char *text, int flags)
{
    size_t length = strlen(text);

    if (length < MESSAGE_LIMIT - message->length) {
        message_put_text(message, text);
        return message_send(socket, message, flags);
    }
    AUTO_CLOSE int blob = blob_make(text, length);
    message->fd = blob;
    return blob >= 0 && message_send(socket, message, flags);
}

const char *parcel_get(struct message *message, struct arena *arena)
{
    return message->fd < 0 ? message_get_text(message)
                           : blob_read(arena, message->fd, PARCEL_LIMIT, NULL);
}
