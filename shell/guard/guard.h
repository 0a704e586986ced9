/*
 * The guard: threads of init that answer the system calls which seccomp hands over. As parts
 * of pid 1 they can be neither killed nor traced from inside.
 *
 * Each seccomp listener has one thread that receives, and it answers a call on the spot, since to
 * pass the call on would cost more than most calls do. A handler may sleep all the same. While
 * calls come in, init's main thread looks at the guard every few milliseconds, and interrupts
 * each call that lasts. Its handler can then look for a signal to the caller; see trap_check_wait.
 * If it is the receiver that sleeps, another thread takes over.
 */
#pragma once

#include "lib/base/events.h"
#include "shell/guard/trap.h"

/*
 * Returns the answer. It runs in the view, with /proc/self/fd as the current folder, outside
 * Landlock and with the capabilities of privileges_for_guard. Several may run at once.
 */
typedef long guard_handler(struct trap *trap, void *data);

struct guard {
    struct waiter waiter;
    guard_handler *handler;
    void *data;
    int descriptor_limit;
    bool loses_answers; /* see hold_still in guard.c */
    int timer;
    pthread_mutex_t births; /* see struct trap; wait for it only without `lock` */

    pthread_mutex_t lock; /* for all below */
    struct worker *workers;
    size_t count;
    bool alert;         /* the timer is set to go off soon */
    bool called;        /* since it last went off */
    long crowded_until; /* calls have been sleeping, so more are likely to */
};

/* Whether this host lets init reach into a caller. */
bool guard_is_possible(void);

/* By uname's fields, whether a kernel may have the fault that hold_still in guard.c works round. */
bool guard_loses_answers(const char *release, const char *version);

/* These are for init's main thread, once it is in the view. They fail with errno. */
bool guard_start(struct guard *guard, int *events, guard_handler *handler, void *data);

/* Answers this listener's calls until no process is left that could make one. Closes it. */
bool guard_take(struct guard *guard, int listener);
