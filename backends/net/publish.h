/* Shows ports of the sandbox's localhost on the host's: network.publishPorts. */
#pragma once

#include "lib/base/events.h"
#include "lib/plan/plan.h"

struct publisher {
    struct waiter retry; /* for ports that were taken */
    int timer;
    int *events;
    VEC(struct published *) ports;
    int connections;
    string_list notes; /* for the user, about ports that cannot be had now */
};

/*
 * Call it in the host's network namespace, and serve `events` in the sandbox's. A port that is
 * taken earns a note, and is tried again every second.
 */
bool publish_start(struct publisher *publisher, int *events, struct arena *arena,
                   const struct plan *plan, struct error *err);

/* Frees the host's ports for the next session. */
void publish_stop(struct publisher *publisher);
