/* The part of `limits` that works outside: has a command put in its cgroups, and tells the user. */
#pragma once

#include "lib/daemon/link.h"
#include "shell/supervisor/call.h"

struct limits {
    struct arena *arena;
    const struct welcome *terms;
    const struct managed_link *managed;
    const char *no_cgroup[CGROUP_LIMITS]; /* why not; NULL where a cgroup holds the limit */
    struct {
        const char *path; /* of a cgroup's file that counts events; NULL if none is watched */
        long count;
    } witnesses[CGROUP_LIMITS];
    bool told[LIMIT_KINDS];
    bool ran_out_of_memory;
};

/* Prints what cannot be enforced, as far as that is known by now. */
void limits_start(struct limits *limits, struct arena *arena, const struct welcome *terms,
                  const struct managed_link *managed);

/* Puts the maker of INIT_ENLIST's socket in its cgroup. On failure the command must not run. */
bool limits_enlist(struct limits *limits, int process, bool *memory_is_bound, struct error *err);

/* Says that the limit has been reached, once. */
void limits_tell(struct limits *limits, uint32_t limit);

/* For poll: when limits_look is due. */
int limits_timeout(const struct limits *limits);

/* Tells of what the cgroups have counted since the command began. */
void limits_look(struct limits *limits);

/* After a failure, which a limit that leaves no trace may explain. */
void limits_hint(const struct limits *limits);
