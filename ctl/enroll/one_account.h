/* Enrols one account. docs/reference/admin.md lists what that changes. */
#pragma once

#include "ctl/enroll/changes.h"

struct enrol_request {
    const char *name;
    bool keep_shell;
    const char *group; /* that calls for it, and has set the host up already; or NULL */
};

/* Whether a name can go into a file's name and a pattern of sshd's. */
bool enrol_check_name(const char *name, struct error *err);

/* What all enrolled accounts share: the proxy's user, a first policy, PAM and the daemon's unit. */
bool enrol_set_up_host(struct changes *changes, const char *prefix);

/* On success it has printed and recorded the outcome. On failure, call changes_fail. */
bool enrol_account(struct changes *changes, const struct enrol_request *request);
