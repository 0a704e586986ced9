/* The account's side of lib/session/unit.h. The daemon makes the moves for an enrolled account. */
#pragma once

#include "lib/daemon/link.h"

#include <sys/types.h>

/* This process's cgroup, if that is a service's; else NULL. */
const char *unit_of_caller(struct arena *arena);

/* Takes a process of the session out of this one's service, and returns whether it could. */
bool unit_leave(const struct managed_link *managed, pid_t pid);

/* Puts a command's process in this one's cgroup. Where that is not allowed, it stays as it is. */
void unit_enter(const struct managed_link *managed, pid_t pid);
