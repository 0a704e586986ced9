/* The part of `limits` that works inside: rlimits, the timeout, and the count of processes. */
#pragma once

#include "lib/base/error.h"
#include "shell/exec/job.h"

#include <stdint.h>

/* 0 for no limit. */
struct rlimits {
    long memory;
    long processes;
    long timeout;
    bool enlists;     /* the command waits until sbxsh has had it put in its cgroups */
    int unseen_tasks; /* set by the monitor: init's and the guard's, which /proc does not show */
};

/* In the command's process, which `socket` joins to sbxsh. Init and monitors stay unbound. */
bool rlimits_impose(const struct rlimits *rlimits, int socket, struct error *err);

/* A monitor's. It tells sbxsh of each limit that is reached. */
struct watchdog {
    const struct rlimits *rlimits;
    int socket;
    long deadline; /* these two are 0 when nothing is due */
    long count_at;
    bool timed_out;
};

struct watchdog watchdog_start(const struct rlimits *rlimits, int socket);

/* For poll. */
int watchdog_timeout(const struct watchdog *watchdog);

void watchdog_serve(struct watchdog *watchdog, const struct job *job);

/* Once the command has ended with `status`. Returns the status to report. */
int watchdog_finish(struct watchdog *watchdog, int status);
