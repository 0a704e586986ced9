/*
 * Holds a process between execve and the new program's first instruction.
 *
 * Another thread can change execve's arguments until the kernel has copied them. So the guard
 * traces the caller for the length of that one call. At its end the process has one thread and
 * memory of its own, and /proc shows what will really run. Its parent hears nothing of the stop.
 */
#pragma once

#include "shell/guard/trap.h"

/* False if the caller cannot be traced, as under a debugger. The call then has no answer yet. */
bool exec_stop_seize(struct trap *trap);

struct exec_stop {
    pid_t process;  /* 0 if the call has failed and is over */
    uint64_t stack; /* where the new program's starts */
    int call_stops; /* so far: the return from execve, and then the program's first system call */
    bool listens;   /* its job is stopped, or has been */
};

/* Lets the call go on, up to the stop. */
struct exec_stop exec_stop_await(struct trap *trap);

/* Lets a signal that is pending stop the job, as for Ctrl-Z. The process is still held after it. */
void exec_stop_suspend(struct exec_stop *stop);

void exec_stop_release(struct exec_stop *stop);

/* Has the process exit with this status, with no system call of the program's made. */
void exec_stop_end(struct exec_stop *stop, int status);
