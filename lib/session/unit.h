/*
 * systemd ends all that is in a unit's cgroup when it stops the unit. So a session that is started
 * in one moves to a cgroup of no unit, and each command moves from there to its caller's.
 */
#pragma once

#include "lib/base/arena.h"

#include <sys/types.h>

#define UNIT_SESSIONS "sbxsh-sessions" /* the name of a cgroup that belongs to no unit */

/* A process's cgroup in version 2, such as "/system.slice/x.service"; or NULL. 0 is this one. */
const char *unit_cgroup_of(struct arena *arena, pid_t pid);

enum unit_kind {
    UNIT_NONE,  /* or one that nobody stops to end a task, so that moves are not worth their time */
    UNIT_LOGIN, /* the scope of one login */
    UNIT_TASK,  /* any other service or scope */
};

/* `cgroup` may be NULL. */
enum unit_kind unit_kind_of(struct arena *arena, const char *cgroup);

/* Moves a process to that cgroup, which it makes if `makes`. Fails with errno. */
bool unit_move(struct arena *arena, pid_t pid, const char *cgroup, bool makes);
