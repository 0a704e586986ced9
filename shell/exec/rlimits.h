/* The part of `limits` that works inside: rlimits, the timeout, and the count of processes. */
#pragma once

#include "lib/base/error.h"
#include "shell/exec/job.h"

#include <stdint.h>

/* 0 for no limit. */
struct bounds {
    long memory;
    long processes;
    long timeout;
    bool enlists;   /* the command waits until sbxsh has had it put in its cgroups */
    bool has_guard; /* set by the keeper */
};

/* In the command's process, which `socket` joins to sbxsh. The keeper and leaders stay unbound. */
bool bounds_impose(const struct bounds *bounds, int socket, struct error *err);

/* A leader's. It tells sbxsh of each limit that is reached. */
struct warden {
    const struct bounds *bounds;
    int socket;
    long deadline; /* these two are 0 when nothing is due */
    long count_at;
    bool timed_out;
};

struct warden warden_start(const struct bounds *bounds, int socket);

/* For poll. */
int warden_timeout(const struct warden *warden);

void warden_serve(struct warden *warden, const struct job *job);

/* Once the command has ended with `status`. Returns the status to report. */
int warden_finish(struct warden *warden, int status);
