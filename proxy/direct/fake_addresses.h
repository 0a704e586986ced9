/* Addresses of 198.18.0.0/15, which no public host has, that stand for names inside. */
#pragma once

#include "lib/host/host_target.h"

enum {
    STAND_IN_LIMIT = 32768
};

/* Empty when zeroed. */
struct stand_ins {
    const char **names; /* by address */
    size_t count;
};

/* A name keeps its address for as long as the arena lasts. Fails for one name too many. */
bool stand_ins_assign(struct stand_ins *table, struct arena *arena, const char *name,
                      struct in_addr *address);

/* If the target is an address that was given out, makes it that name. */
void stand_ins_restore(const struct stand_ins *table, struct host_target *target);
