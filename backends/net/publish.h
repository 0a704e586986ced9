/* Shows ports of the sandbox's localhost on the host's: network.publishPorts. */
#pragma once

#include "backends/net/publish_relay.h"
#include "lib/base/events.h"
#include "lib/plan/plan.h"

struct spare_socket {
    int family;
    int fd;
};

struct publisher {
    struct waiter retry; /* for ports that were taken */
    int timer;
    int *events;
    struct arena *arena;
    VEC(struct published *) ports;
    VEC(struct spare_socket) spares;
    struct relays relays;
};

/* In the host's network: makes the sockets for one port, and lends each to `take`. Sets errno. */
bool publish_make_sockets(bool (*take)(const void *data, int family, int fd), const void *data);

/* The rest is for a process in the sandbox's network, which serves `events`. */
void publish_start(struct publisher *publisher, int *events, struct arena *arena);

/* Takes one of those sockets, for the next update. */
void publish_supply(struct publisher *publisher, int family, int fd);

/*
 * Publishes just the plan's ports, and ends the connections to any other. A port that is taken
 * earns a note, and is tried again every second.
 */
bool publish_update(struct publisher *publisher, const struct plan *plan, string_list *notes,
                    struct error *err);

/* Frees the host's ports for the next session. */
void publish_stop(struct publisher *publisher);
