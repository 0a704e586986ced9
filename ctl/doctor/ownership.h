/* Who owns, and who can change or read, the programs, the policy, the state and the log. */
#pragma once

#include "ctl/doctor/report.h"

#include <stdbool.h>
#include <sys/types.h>

enum file_role {
    FILE_ABOVE, /* a folder on the way: whoever can write it can swap what lies below */
    FILE_PROGRAM,
    FILE_PLAIN,
    FILE_PUBLIC, /* every account must be able to read it */
    FILE_LOG,    /* a group may read it */
    FILE_SECRET,
};

struct file_facts {
    const char *path;
    enum file_role role;
    uid_t owner;
    mode_t mode;
};

/*
 * Where an account is enrolled (`managed`) only root may be able to change the file. Elsewhere it
 * may belong to `caller`, and a fault is a warning.
 */
void ownership_judge(struct report *report, const struct file_facts *file, bool managed,
                     uid_t caller);

/* `programs` are those that exist. */
void ownership_check(struct report *report, const string_list *programs, bool managed);
