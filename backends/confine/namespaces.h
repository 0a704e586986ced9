/* The user, mount, pid and IPC namespaces. */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

/* Like fork, with the child as pid 1 of new namespaces, in which it has every capability. */
bool namespaces_fork(pid_t *child, int *pidfd, struct error *err);

/* The same for a further pid namespace alone, whose processes cannot see those of this one. */
bool namespaces_fork_inner(pid_t *child, struct error *err);

/* In the first child: keeps the caller's ids, and through an exec the capabilities that init needs.
 */
bool namespaces_set_up(uid_t uid, gid_t gid, struct error *err);

/* Makes the folder `root` this process's root and current folder. */
bool namespaces_enter_root(int root, struct error *err);

/* Has the next process get this pid, where the kernel lets us. Opening needs the host's /proc. */
int namespaces_open_pid_counter(void);
void namespaces_suggest_pid(int counter, pid_t pid);

/* Turns errno, from something a new user namespace may do on a usual host, into an error. */
bool namespaces_explain(struct error *err, const char *action);
