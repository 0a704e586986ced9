/* The user, mount, pid and IPC namespaces. */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

/* Like fork, with the child as pid 1 of new namespaces, in which it has every capability. */
bool namespaces_fork(pid_t *child, struct error *err);

/* In that child: keeps the caller's ids. */
bool namespaces_set_up(uid_t uid, gid_t gid, struct error *err);

/* Has the next process get this pid, where the kernel lets us. Opening needs the host's /proc. */
int namespaces_open_pid_counter(void);
void namespaces_suggest_pid(int counter, pid_t pid);

/* Before the fork: a descriptor that reports POLLPRI when the host's mounts change, or -1. */
int namespaces_watch_mounts(void);

/* Turns errno, from something a new user namespace may do on a usual host, into an error. */
bool namespaces_explain(struct error *err, const char *action);
