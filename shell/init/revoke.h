/*
 * A mount stops only new lookups. A process that already has a file open or mapped, or has a folder
 * for its current one, keeps it, and no call takes a descriptor from another process. So when
 * policy takes a path away, init ends the processes that hold it.
 */
#pragma once

#include "lib/plan/plan.h"

struct revocation {
    const struct plan *before;
    const struct plan *after;
    bool view_changed; /* folders that are still on a writable mount have missed their turn */
    dev_t own_device;  /* of the folders that stand in for the host's */
    struct arena *arena;
    string_list *notes; /* gets a line for each process */
};

/* The current folder must be a /proc that shows this process. Returns once they have ended. */
void revoke_holders(const struct revocation *revocation);
