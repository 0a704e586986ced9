/* A text of any length as the last field of a message: in it if there is room, else in a blob. */
#pragma once

#include "lib/base/arena.h"
#include "lib/wire/message.h"

/* Adds the text and sends the message, which must have no descriptor. Fails with errno. */
bool parcel_send(int socket, struct message *message, const char *text, int flags);

/* The text may point into the message. Returns NULL with errno. */
const char *parcel_get(struct message *message, struct arena *arena);
