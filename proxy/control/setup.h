/* The messages from the daemon and the shell. Private to control.c. */
#pragma once

#include "lib/base/digest.h"
#include "proxy/control/settle.h"

struct offered_listener {
    uint32_t kind;
    int fd;
};

struct setup {
    struct proxy *proxy;
    int authority;
    int session;
    bool delegated;
    struct batch drafts[2]; /* what has come of the next batch on `authority`, and on `session` */
    struct settlement settlement;
    uint32_t question;         /* the serial of a PROXY_MASK that awaits its answer, or 0 */
    char answered[2 * 32 + 1]; /* a digest of the last answer while that holds, else "" */
    VEC(struct offered_listener) listeners; /* until PROXY_SERVE */
};

void setup_init(struct setup *setup, struct proxy *proxy, int authority, int session);

/* The socket that the shell is on, as far as is known. */
int setup_shell(const struct setup *setup);

/* Takes a message from either socket. Its descriptor is set to -1 if it is kept. */
bool setup_take(struct setup *setup, int socket, struct message *message, struct error *err);

/* For when a command's value has changed, or one that lingers has expired. */
bool setup_refresh(struct setup *setup, struct error *err);

/* Frees what the messages have built, but for listeners and TLS. */
void setup_clear(struct setup *setup);
