/*
 * A command's system call that seccomp has handed to the guard. The caller waits for the answer,
 * but other threads can change its memory and descriptors meanwhile. So a handler copies what it
 * judges, and makes the call itself on those copies.
 *
 * Functions here and the handlers report failure as the kernel does: by a negative errno.
 */
#pragma once

#include "shell/guard/caller.h"

#include <limits.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* As an answer: the kernel makes the call. Only for one that is harmless with any arguments. */
#define TRAP_CONTINUE LONG_MIN
/* As an answer: the caller has had it already. */
#define TRAP_ANSWERED (LONG_MIN + 1)

enum {
    TRAP_CALLERS = 16
};

/* What all threads of the guard share. */
struct trap_context {
    struct process_table processes;
    bool loses_answers;     /* see hold_still in trap.c */
    pthread_mutex_t births; /* held while the guard starts a thread; see trap_write */
};

/* One thread of the guard uses it for call after call. Zero it, and set the first four fields. */
struct trap {
    struct trap_context *context;
    int listener;
    void (*on_slow)(void *owner); /* see trap_expect_delay */
    void *owner;

    struct seccomp_notif request;
    struct caller_handles *caller; /* one of `callers` */
    long began;                    /* by clock_now */
    atomic_bool interruptible;     /* see trap_check_wait */
    atomic_bool waits;             /* it has been found asleep */
    atomic_bool evicted;           /* other calls need its thread */
    bool unrepeatable;             /* set by the handler if making the call twice would do harm */

    struct caller_handles callers[TRAP_CALLERS]; /* the recent ones */
    uint32_t capabilities;                       /* that this thread has in effect */
    mode_t umask;                                /* this thread's, which starts as 0 */
};

/* By uname's fields, whether a kernel may have the fault that hold_still in trap.c works round. */
bool trap_loses_answers(const char *release, const char *version);

/* Makes the trap stand for a call that has been received. */
void trap_begin(struct trap *trap, const struct seccomp_notif *request);

/* Ahead of what may sleep or take long: has another thread take the next call. */
void trap_expect_delay(struct trap *trap, bool interruptible);

/* Sets trap->caller, and returns 0. */
int trap_find_caller(struct trap *trap);

/* Puts these capabilities of the guard's in effect for this thread, and no others. Returns 0. */
int trap_use(struct trap *trap, uint32_t capabilities);

/* Whether trap_answer will wait until the caller has had a processor. */
bool trap_answers_slowly(const struct trap *trap);

/* `result` is what the system call returns, TRAP_CONTINUE or TRAP_ANSWERED. */
void trap_answer(struct trap *trap, long result);

/*
 * Gives the caller a descriptor, closes ours, and returns the answer. With `at_once` the caller
 * runs on while ours is still open, which saves a round trip.
 */
long trap_give(struct trap *trap, int fd, bool close_on_exec, bool at_once);

/* Lets go of what was kept for later calls. */
void trap_forget(struct trap *trap);

/* Copy exactly `size` bytes out of the caller's memory, and return 0. */
int trap_read(const struct trap *trap, void *ours, uint64_t theirs, size_t size);
int trap_gather(const struct trap *trap, void *ours, size_t size, const struct iovec *theirs,
                size_t count);

/* Copies a string and returns 0, or -ENAMETOOLONG if it does not end within `size` bytes. */
int trap_read_text(const struct trap *trap, char *ours, uint64_t theirs, size_t size);

/*
 * Whether the caller still waits. Ask after reading and before acting: had it been killed, its id
 * might have named another thread by then.
 */
bool trap_is_current(const struct trap *trap);

/* Copies into the caller's memory, and returns 0. */
int trap_write(const struct trap *trap, uint64_t theirs, const void *ours, size_t size);

/*
 * While a trap is `interruptible`, its handler's system calls fail with EINTR now and then. This
 * returns 0 to make such a call again, or else the answer: the caller has a signal to handle, has
 * gone, or has waited for `timeout` milliseconds (0 for no limit), which gives -EAGAIN.
 */
int trap_check_wait(struct trap *trap, long timeout);
