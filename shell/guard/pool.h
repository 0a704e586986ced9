/*
 * The threads that answer one seccomp listener.
 *
 * A thread answers a call on the spot, since to pass it on would cost more than most calls do. The
 * kernel wakes all threads that wait in the listener, so only one does: the receiver. While there
 * is none, epoll wakes one spare for the next call.
 *
 * Before Linux 7.4, a signal can fail a call with EINTR until the guard has received it. So no call
 * is left in the kernel behind others. If enough threads are busy with quick calls, or it is the
 * last one free, the receiver puts what it gets in a backlog for the others.
 *
 * RLIMIT_NPROC counts these threads with the commands' own. So a crew of fixed size is started at
 * once and kept, which the limit allows for, and there are more only while calls sleep. The guard's
 * main thread adds those. It also interrupts sleeping calls, so that their handlers can look for a
 * signal to the caller; see trap_check_wait.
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
