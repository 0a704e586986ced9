/* Learns who is behind a new connection before it is served, as by its end the client may be gone.
 */
#pragma once

#include "proxy/proxy.h"

/* Calls `done` once, perhaps before it returns. The audit then knows the client, if anyone does. */
void clients_identify(struct proxy *proxy, uint16_t port, void (*done)(void *owner), void *owner);
