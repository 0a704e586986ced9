/* The network namespace, which has loopback and nothing else, and the proxy's sockets in it. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/wire/proxy.h"

struct network_listener {
    enum listener_kind kind;
    int fd;
};

struct network {
    VEC(struct network_listener) listeners; /* new ones, for the caller to pass on and close */
    VEC(uint16_t) local_ports;              /* those that have had listeners */
};

/*
 * Moves the caller into a new one. `redirects` tells whether connections to other addresses than
 * loopback will reach LISTENER_DIRECT.
 */
bool network_make(int *namespace, bool *redirects, struct error *err);

/* Moves another process there, and opens the listeners that every session has. */
bool network_enter(struct network *network, struct arena *arena, int namespace, bool redirects,
                   struct error *err);

/* Opens those for a port of the host's loopback, unless that has been done. */
bool network_add_port(struct network *network, struct arena *arena, uint16_t port,
                      struct error *err);

/* With the view as the root: opens the ssh agent's, if the plan has one and it is not there yet. */
bool network_add_ssh_agent(struct network *network, struct arena *arena, const struct plan *plan,
                           struct error *err);
