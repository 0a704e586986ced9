/* The processes that an enrolled account has outside any sandbox. */
#pragma once

#include "ctl/doctor/report.h"

#include <stdbool.h>
#include <sys/types.h>

struct process_facts {
    const char *status;  /* the text of /proc/PID/status */
    const char *program; /* where /proc/PID/exe leads, or NULL if that cannot be read */
    bool lacks_marker;   /* its root is known not to be a sandbox's */
};

/* `sbxsh` is the path of that program. `own_status` is the asker's /proc/self/status. */
bool processes_is_unconfined(const struct process_facts *process, uid_t uid, const char *sbxsh,
                             const char *own_status);

struct process {
    const char *pid;
    int folder; /* in /proc */
    const char *status;
    time_t started;
};

typedef void process_visitor(struct report *report, const struct process *process, void *state);

/* Calls `visit` for each such process. It takes root, but for the caller's own. */
void processes_visit_unconfined(struct report *report, uid_t uid, const char *sbxsh,
                                process_visitor *visit, void *state);

/* Reports them all. */
void processes_check(struct report *report, uid_t uid, const char *sbxsh);
