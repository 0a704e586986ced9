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

/* Takes root. */
void processes_check(struct report *report, uid_t uid, const char *sbxsh);
