/*
 * Holds the guard to the Landlock rules that commands put on themselves, as xz and some harnesses
 * do. Else a command would get round its own sandbox by every call that the guard makes for it.
 *
 * For each such sandbox a thread of the guard enters a copy of it, and the sandbox's changes are
 * made by children of that thread. The kernel does not say which sandbox a process is in, so the
 * guard marks the process with something that is inherited and cannot be undone: a hard limit for
 * RLIMIT_LOCKS, which the kernel has not used since Linux 2.4.
 *
 * Functions report failure by a negative errno.
 */
#pragma once

#include "shell/guard/trap.h"

#include <sys/resource.h>

struct nested {
    atomic_bool in_use;
    pthread_mutex_t lock; /* for all below */
    struct domain *domains;
    size_t count;
    size_t sweep_at;
    rlim_t serial;
};

#define NESTED_NONE ((struct nested){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Answers landlock_restrict_self. */
long nested_restrict(struct nested *nested, struct trap *trap);

/* Answers a call that sets RLIMIT_LOCKS. */
long nested_keep_mark(struct nested *nested, const struct trap *trap);

/* Whether the caller has rules of its own. */
bool nested_binds(const struct nested *nested, const struct trap *trap);

/*
 * Returns what `task` does, run under the caller's own rules. It has this thread's umask and
 * capabilities, but may not have its current folder.
 */
long nested_run(struct nested *nested, struct trap *trap, long (*task)(void *data), void *data);
