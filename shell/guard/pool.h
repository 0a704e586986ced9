/*
 * The threads that answer one seccomp listener.
 *
 * A thread answers a call on the spot, since to pass it on would cost more than most calls do. The
 * kernel wakes every thread that waits for a call, so there is one such receiver as long as that
 * keeps up. Another is added when calls queue up behind it, up to one for each processor, and
 * whenever a call sleeps or is slow. For that, the guard's main thread looks at the pool every few
 * milliseconds while calls come in. It also interrupts sleeping calls, so that their handlers can
 * look for a signal to the caller; see trap_check_wait.
 *
 * RLIMIT_NPROC counts these threads with the commands' own. So a crew of fixed size is started at
 * once and kept, which the limit allows for, and there are more only while calls sleep.
 */
#pragma once

#include "shell/guard/trap.h"

enum {
    POOL_CREW = 8
};

/* Returns the answer. Several may run at once, each with a current folder and umask of its own. */
typedef long pool_handler(struct trap *trap, void *data);

/*
 * Answers the listener's calls until no process is left that could make one, and takes it over.
 * The main thread must serve `events`. Fails with errno.
 */
bool pool_start(int listener, struct trap_context *context, int *events, pool_handler *handler,
                void *data);
