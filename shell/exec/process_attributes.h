/* What a child of the caller would inherit. A command descends from the spawner, so it is passed.
 */
#pragma once

#include "lib/base/error.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

/* What setarch, ionice and chrt set. */
struct traits {
    int personality;
    int io_priority;
    int scheduler;
    struct sched_param priority;
};

struct attributes {
    pid_t pid; /* that of sbxsh, so that $$ is what the caller expects */
    sigset_t blocked;
    sigset_t ignored;
    mode_t umask;
    struct rlimit limits[RLIM_NLIMITS];
    int niceness;
    int oom_score_adj;
    cpu_set_t cpus;
    struct traits traits;
};

#define OOM_SCORE_ADJ_FILE "/proc/self/oom_score_adj"

/* From a descriptor of that file; 0 if it cannot be read. */
int attributes_read_oom_score_adj(int file);

void attributes_take(struct attributes *attributes);

/* In the command's process. Hard limits and the priority stay within the session's. */
bool attributes_restore(const struct attributes *attributes, struct error *err);

/*
 * While this process starts a session: lifts its soft limits, or puts them back. They are meant for
 * one command, and the session's own processes serve those that follow too.
 */
void attributes_lift_limits(const struct attributes *own, bool lift);

/* Whether a session whose creator had `ours` can give a command all of `wanted`. */
bool attributes_allow(const struct attributes *ours, const struct attributes *wanted);

/* What the first limit of `wanted` bounds that such a session must lower, or NULL. */
const char *attributes_lowered(const struct attributes *ours, const struct attributes *wanted);

/*
 * Waits for an event, with every signal blocked. Set-up can hang, as on a dead file server,
 * so meanwhile those that would have ended the caller's child end this process.
 * Returns false once `seconds` have passed, unless that is 0.
 */
bool attributes_await(const struct attributes *attributes, struct pollfd *events, size_t count,
                      int seconds);
