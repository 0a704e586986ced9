/* The network namespace, which has loopback and nothing else, and the proxy's sockets in it. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/wire/proxy.h"

struct network_listener {
    enum listener_kind kind;
    int fd;
};

struct network {
    int namespace;
    bool redirects; /* connections to other addresses than loopback reach LISTENER_DIRECT */
    VEC(struct network_listener) listeners; /* for the caller to pass on and close */
};

/* Moves the calling thread alone into a new one. */
bool network_make(struct network *network, struct error *err);

/* Moves the caller there, and opens the listeners. */
bool network_enter(struct network *network, struct arena *arena, const struct plan *plan,
                   struct error *err);
