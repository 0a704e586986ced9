/*
 * A command's system call that seccomp has handed to the guard, and access to its caller. The
 * caller waits for the answer, but other threads can change its memory and descriptors meanwhile.
 * So a handler copies what it judges, and makes the call itself on those copies.
 *
 * Functions here and the handlers report failure as the kernel does: by a negative errno.
 */
#pragma once

#include <limits.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* As an answer: the kernel makes the call. Only for one that is harmless with any arguments. */
#define TRAP_CONTINUE LONG_MIN

enum {
    TRAP_CALLERS = 16
};

/* One thread of the guard uses it for call after call. Zero it, and set the first three fields. */
struct trap {
    int listener;
    int descriptor_limit;    /* the numbers from here on are left for init's own work */
    pthread_mutex_t *births; /* held while init starts a thread; see trap_write */

    struct seccomp_notif request;
    long began;          /* by clock_now */
    atomic_bool waits;   /* it has been found asleep */
    atomic_bool evicted; /* other calls need its thread */
    bool unrepeatable;   /* set by the handler if making the call twice would do harm */

    struct calling_thread {
        pid_t thread; /* 0 in an empty slot */
        pid_t process;
        int pidfd;
        bool is_exact;       /* the pidfd is the thread's own, not its process's */
        pid_t name;          /* procfs_name_of the pidfd, once that has been needed */
    } callers[TRAP_CALLERS]; /* the recent ones, as a pidfd costs more than most calls */
};

/* Waits for the next call. Fails with errno. */
bool trap_receive(struct trap *trap);

/* `result` is what the system call returns, or TRAP_CONTINUE. */
void trap_answer(struct trap *trap, long result);

/* Closes what was kept for later calls. */
void trap_forget(struct trap *trap);

/* Returns a copy of the caller's descriptor. */
int trap_borrow(struct trap *trap, int fd);

/* The caller's process id. Known after a trap_borrow that succeeded. */
pid_t trap_process(const struct trap *trap);

/* Returns an O_PATH descriptor of the file that the caller would find at `path`. */
int trap_open(struct trap *trap, const char *path);

/* Copy exactly `size` bytes out of the caller's memory, and return 0. */
int trap_read(const struct trap *trap, void *ours, uint64_t theirs, size_t size);
int trap_gather(const struct trap *trap, void *ours, size_t size, const struct iovec *theirs,
                size_t count);

/*
 * Whether the caller still waits. Ask after reading and before acting: had it been killed, its id
 * might have named another thread by then.
 */
bool trap_is_current(const struct trap *trap);

/* Copies into the caller's memory, and returns 0. */
int trap_write(const struct trap *trap, uint64_t theirs, const void *ours, size_t size);

/*
 * For a handler whose own system call the guard has interrupted, which it does now and then.
 * Returns 0 to make that call again, or else the answer: the caller has a signal to handle, has
 * gone, or has waited for `timeout` milliseconds (0 for no limit), which gives -EAGAIN.
 */
int trap_check_wait(struct trap *trap, long timeout);
