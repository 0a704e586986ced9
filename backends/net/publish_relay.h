/* Carries one connection from the host to a port of the sandbox's localhost, unread. */
#pragma once

#include <stdint.h>

/* Takes `client`, which gets a reset on any failure. `*count` is one higher while it lasts. */
void publish_relay(int *events, int client, uint16_t port, int *count);
