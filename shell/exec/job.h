/* Job control inside: the monitor leads the process session, and the command is its one job. */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

struct job {
    pid_t pid;    /* also its process group */
    int terminal; /* its own, or -1 */
    pid_t ousted; /* the group that had the foreground when the job went to the background */
};

/* Makes a terminal like `outer` in the sandbox's /dev/pts, and the session's controlling one. */
bool job_open_terminal(struct job *job, int outer, int *master, struct error *err);

void job_signal(const struct job *job, int signal);

/* Continues the job. In the background it stops when it reads its terminal, as under bash. */
void job_resume(struct job *job, bool foreground);

/* Kills the other groups of a monitor's process session. What has left that session lives on. */
void job_kill(pid_t monitor);

/* Takes the terminal's foreground, which the kernel would hang up on when the monitor exits. */
void job_leave(const struct job *job);
