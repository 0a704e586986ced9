/* Resolves a host once and connects to one of its addresses. It asks no rule: see dial.h. */
#pragma once

#include "proxy/net/dial.h"

/* Removes the addresses that must not be tried. If it leaves none, it sets the failure. */
typedef void connect_screen(void *owner, address_list *addresses, struct failure *failure);

/* Calls `done` once, perhaps before it returns. With no `screen`, every address is tried. */
void connect_start(struct proxy *proxy, const struct host_target *target, connect_screen *screen,
                   dial_done *done, void *owner);
