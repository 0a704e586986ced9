/* The messages up to PROXY_SERVE, and the updates that follow it. Private to control.c. */
#pragma once

#include "proxy/mask/values.h"
#include "proxy/proxy.h"

struct setup {
    struct proxy *proxy;
    int authority;
    int session;
    bool delegated;
    bool masked;
    bool complete;
    const struct policy *authority_policy; /* the latest */
    const struct policy *session_policy;
    struct arena later[2]; /* for each one's latest policy, if that came after PROXY_SERVE */
    given_values values;
    size_t value_bytes;
};

/* The socket that the shell is on, as far as is known. */
int setup_shell(const struct setup *setup);

/* Takes a message from that socket. Its descriptor is set to -1 if it is kept. */
bool setup_take(struct setup *setup, struct message *message, struct error *err);

/* Takes a later message from either socket. */
bool setup_take_update(struct setup *setup, int socket, struct message *message, struct error *err);
