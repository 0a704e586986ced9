/*
 * systemd ends all that is in a service's cgroup when it stops the service. So a session that a
 * service starts moves to a cgroup of no unit, and each command moves from there to its caller's.
 */
#pragma once

#include "lib/base/arena.h"

#include <sys/types.h>

#define UNIT_SESSIONS "sbxsh-sessions" /* the name of a cgroup that belongs to no unit */

/* A process's cgroup in version 2, such as "/system.slice/x.service"; or NULL. 0 is this one. */
const char *unit_cgroup_of(struct arena *arena, pid_t pid);

/* Whether that is a service's. Those that only hold logins or terminals do not count. */
bool unit_is_service(struct arena *arena, const char *cgroup);

/* Moves a process to that cgroup, which it makes if `makes`. Fails with errno. */
bool unit_move(struct arena *arena, pid_t pid, const char *cgroup, bool makes);
