/* Carries one connection from the host to a port of the sandbox's localhost, unread. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

/* Empty when zeroed. */
struct relays {
    LIST_HEAD(, relay) list;
    int count;
};

/* Takes `client`, which gets a reset on any failure. */
void publish_relay(int *events, int client, uint16_t port, struct relays *all);

/* Resets every connection to a port. */
void publish_relay_end(struct relays *all, uint16_t port);
