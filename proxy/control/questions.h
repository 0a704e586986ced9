/* Asks the session's supervisor about the client on a port, which only that can find in /proc. */
#pragma once

#include "lib/wire/proxy.h"
#include "proxy/proxy.h"

/* The texts last until it returns. There are none if no answer came. */
typedef void question_done(void *owner, const string_list *answer);

/* Calls `done` once, perhaps before it returns. */
void question_ask(struct proxy *proxy, enum proxy_message type, uint16_t client_port,
                  long milliseconds, question_done *done, void *owner);
