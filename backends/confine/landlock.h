/*
 * The second layer: rights that hold for a file by whatever mount or descriptor it is reached.
 *
 * A session has one Landlock domain for life, and a domain's rules can never grow. So no rule names
 * a path of the plan. Reading hangs on the folder that the view is mounted below, as Landlock walks
 * up through mounts and past a process's root: whatever the view shows can be read, now or later,
 * and nothing else can. Changing files is granted nowhere, since the guard does it for commands.
 */
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

struct view;

/* The kernel's version of Landlock, or 0 if it has none that sbxsh can use. */
bool landlock_find_abi(long *abi, struct error *err);

struct landlock_terms {
    long abi;
    bool fences_writes;  /* there is a guard to make them */
    bool fences_sockets; /* only those made inside can be reached. Needs ABI_SOCKETS. */
};

/* For a view that has been built. Returns the ruleset, or -1. */
int landlock_make_rules(const struct landlock_terms *terms, const struct view *view,
                        struct error *err);

/* Binds this process and its children. Needs no_new_privs. */
bool landlock_enforce(int ruleset, struct error *err);
