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

/* Lets the call go on. Returns the stopped process, or 0 if the call has failed and is over. */
pid_t exec_stop_await(struct trap *trap);

void exec_stop_release(pid_t process);

/* Has the process exit with this status, with no system call of the program's made. */
void exec_stop_end(pid_t process, int status);
