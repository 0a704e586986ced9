/*
 * The daemon's cgroups, in version 2 or in each hierarchy of version 1:
 *
 *     sbxsh-sessions/UID          managed policy's limits, for all of an account's sessions
 *     sbxsh-sessions/UID/INIT   one session's commands, by the pid of its init
 */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"

#include <sys/types.h>

struct enlistment {
    uid_t uid;
    pid_t init;
    pid_t process;
    long of_account[CGROUP_LIMITS]; /* 0 for no limit */
    long of_session[CGROUP_LIMITS];

    const char *faults[CGROUP_LIMITS];    /* why there is no such controller, or NULL */
    const char *witnesses[CGROUP_LIMITS]; /* a file that counts hits of the limit, or NULL */
};

/*
 * Moves the process, and fills in the second group. A controller that is missing is no failure.
 * The session's cgroups last at least as long as the calling process.
 */
bool cgroup_enlist(struct enlistment *enlistment, struct arena *arena, struct error *err);

/* Removes those of sessions that have ended, and all that this leaves empty. Never waits. */
void cgroup_sweep(void);
