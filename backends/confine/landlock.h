/* The second layer: rights that hold for a file by whatever mount or descriptor it is reached. */
#pragma once

#include "backends/confine/granted.h"
#include "backends/mount/view.h"

#include <stdint.h>

struct landlock {
    int ruleset; /* -1 to note the grants without making them */
    struct granted *granted;
    uint64_t handled; /* 0 on a kernel with no usable Landlock, where all below does nothing */
    /* Sockets made inside can be told from the host's, so AF_UNIX need not be refused. */
    bool fences_sockets;
    bool guarded; /* the guard makes the changes to files, so no tree is granted for writing */
};

bool landlock_start(struct landlock *landlock, bool host_sockets, struct error *err);

/* Grants reading of what the plan shows of the tree `host`, less its secrets. */
bool landlock_grant_reading(const struct landlock *landlock, const struct plan *plan, int host,
                            struct error *err);

/* Grants what is writable in the view, and what is of our own making. */
bool landlock_grant_steps(const struct landlock *landlock, const struct view *view,
                          struct error *err);

/* Lets /dev/fd/N open an inherited file or terminal again, in the mode that it has. */
bool landlock_grant_descriptor(const struct landlock *landlock, int fd, struct error *err);

/* Binds this thread and its children. Needs no_new_privs. */
bool landlock_enforce(const struct landlock *landlock, struct error *err);
