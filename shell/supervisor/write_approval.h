/* Puts a change to a protected file up for approval; see filesystem.protectedWrites. */
#pragma once

#include "lib/policy/load.h"
#include "lib/wire/report.h"

struct write_wish {
    const struct file_report *report;
    int guard;           /* the socket on which the guard has sent the diff, and waits */
    const char *folder;  /* the call's */
    const char *command; /* its text with secrets taken out */
};

/* Leaves the request to a process of its own. The guard takes any failure for a no. */
void write_approval_start(const struct write_wish *wish, const struct policy *policy,
                          const struct policy_sources *sources);
