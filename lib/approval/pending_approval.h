/* Holds one request until the approver program or a person answers, or its time is up. */
#pragma once

#include "lib/approval/saved.h"
#include "lib/credentials/program.h"
#include "lib/daemon/audit/audit.h"

#include <sys/socket.h>

struct approval_verdict {
    enum approval_scope scope;
    const char *outcome; /* "approved", "denied", "timeout", "withdrawn" or "failed" */
    const char *text;    /* "request 3fa85c01 was denied by root" */
    time_t until;        /* for APPROVAL_TIMED; else 0 */
};

struct pending_approval {
    struct arena *arena;
    struct approval_request request; /* after approval_complete; its id is filled in here */
    long seconds;                    /* approvalTimeout */
    const char *program;             /* the approver, or NULL */
    const char *program_source;      /* where policy names it */
    struct program_user program_user;
    const char *folder; /* for its socket; it must exist */
    const char *saved;  /* the file for APPROVAL_ALWAYS; NULL if none would count */
    const char *home;   /* for the approver program; may be NULL */
    const char *who;    /* may answer: "as an admin" */
    string_list groups; /* approverGroups, for `admit` */
    int asker;          /* a socket; -1 if this process is the one that waits */

    struct audit audit; /* with no `write`, nothing is logged */

    /* Returns the name of a caller who may answer. */
    const char *(*admit)(const struct pending_approval *pending_approval, int socket,
                         const struct ucred *peer, struct error *err);
    approval_file_check *check_saved;
    /* The name of a user that `admit` has turned away, for the log. May be NULL. */
    const char *(*name_of)(struct arena *arena, uid_t uid);
};

/* Any failure is a no. The asker has yet to be told. */
struct approval_verdict pending_approval_hold(struct pending_approval *pending_approval);

/* Tells an asker. */
bool pending_approval_announce(int asker, const struct approval_verdict *verdict);
