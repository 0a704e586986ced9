/* The account's side of lib/session/unit.h. The daemon makes the moves for an enrolled account. */
#pragma once

#include "lib/daemon/link.h"

#include <sys/types.h>

struct callers_unit {
    bool counts; /* a session should leave it */
    /* The cgroup of a task. A session that cannot leave it serves no other caller. Else NULL. */
    const char *task;
};

/* Only the daemon can take a session out of a login, and does so for a login account. */
struct callers_unit unit_of_caller(struct arena *arena, bool login_account);

/* Takes a process of the session out of this one's unit, and returns whether it could. */
bool unit_leave(const struct managed_link *managed, pid_t pid);

/* Puts a command's process in this one's cgroup. Where that is not allowed, it stays as it is. */
void unit_enter(const struct managed_link *managed, pid_t pid);
