/* Addresses of 198.18.0.0/15, which no public host has, that stand for names inside. */
#pragma once

#include "lib/host/host_target.h"

enum {
    FAKE_ADDRESS_LIMIT = 32768
};

/* Empty when zeroed. */
struct fake_addresses {
    const char **names; /* by address */
    size_t count;
};

/* A name keeps its address for as long as the arena lasts. Fails for one name too many. */
bool fake_addresses_assign(struct fake_addresses *table, struct arena *arena, const char *name,
                           struct in_addr *address);

/* If the target is an address that was given out, makes it that name. */
void fake_addresses_restore(const struct fake_addresses *table, struct host_target *target);
