/*
 * The kernel refuses to rename or remove what is a mount point anywhere in the namespace. So a
 * STEP_PIN is a mount in a second copy of its writable tree, out of sight. In the view it would
 * make a rename across that folder fail with EXDEV.
 */
#pragma once

#include "backends/mount/staging.h"

struct pins {
    struct arena arena;
    string_list trees; /* the copies, by their names in the staging tmpfs */
    uint64_t digest;   /* of the pinned paths and their inodes */
};

/* Has just the plan's pins in place, with no moment in which one is missing. Fails with errno. */
bool pins_update(struct pins *pins, struct staging *staging, const struct plan *plan, int host);
