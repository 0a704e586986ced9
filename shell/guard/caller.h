/*
 * Access to the thread that made a call: its descriptors, its current folder and its umask.
 *
 * A thread can have three numbers: one in the guard's pid namespace, which seccomp reports; one in
 * the commands' own; and one in the guard's /proc, which in a container may be the host's.
 *
 * Functions report failure as the kernel does: by a negative errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* What the guard finds callers by. It does not change once it is made. */
struct process_table {
    int proc;             /* shows the guard and all commands */
    int own_descriptors;  /* its folder self/fd */
    size_t depth;         /* of the guard's pid namespace below that of `proc` */
    bool is_in_view;      /* commands see the same /proc */
    int descriptor_limit; /* the numbers from here on are left for the guard's own work */
};

/* Handles on one thread, kept from call to call because opening them costs more than most calls. */
struct caller_handles {
    const struct process_table *table;
    pid_t thread; /* 0 if there are no handles */
    pid_t process;
    int pidfd;
    bool is_exact; /* the pidfd is the thread's own, not its process's */
    int folder;    /* the thread's in /proc; -1 until needed, like the next */
    int status;
    long seen;    /* when it was last known to live, by clock_now */
    pid_t own_id; /* 0 until caller_own_id has looked */
};

/* Takes `proc`. Fails with errno. */
bool process_table_open(struct process_table *table, int proc);

/* The id in the guard's pid namespace of the process that has this name in `proc`; 0 for none. */
pid_t process_table_id(const struct process_table *table, const char *name);

/* Makes `caller` stand for this thread, if it does not already. Returns 0. */
int caller_find(struct caller_handles *caller, pid_t thread, long now);

void caller_forget(struct caller_handles *caller);

/* Returns a copy of the caller's descriptor. */
int caller_borrow(struct caller_handles *caller, int fd);

/* Returns an O_PATH descriptor of its current folder. */
int caller_open_folder(struct caller_handles *caller);

int caller_umask(struct caller_handles *caller);

/* What getpid returns to the caller. */
pid_t caller_own_id(struct caller_handles *caller);

/* What the link self, or thread-self, says to the caller in the view's /proc. Returns 0. */
int caller_name_in_proc(struct caller_handles *caller, bool thread, char name[static 32]);

/* Whether the caller has a descriptor number to spare. */
bool caller_has_room(struct caller_handles *caller);

/* Whether a signal has come for the caller while it waits for the guard. */
bool caller_has_signal(struct caller_handles *caller);
