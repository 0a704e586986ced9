/*
 * What the guard says about a command's change to a file. It goes to the command's client as an
 * INIT_REPORT, which hands it on to the supervisor.
 *
 * A request for approval carries a socket. On that the guard has sent APPROVAL_REQUEST, with the
 * diff as a blob, and waits for the answers of approval.h.
 */
#pragma once

#include "lib/wire/message.h"

enum report_kind {
    REPORT_QUIET,  /* the program may do without the write, so only a failure earns a note */
    REPORT_LOUD,   /* the note is due at once */
    REPORT_ASKING, /* for approval */
    /* These are for the client alone, and have no further field. */
    REPORT_HOLDING, /* carries a socket for the reports on a held write; the call lasts until that
                       closes */
    REPORT_DROPPED, /* one that seemed to work has been dropped, so the call must not succeed */
};

enum access {
    ACCESS_READ,
    ACCESS_WRITE, /* a file, which is made if its folder exists */
    ACCESS_MAKE,  /* a folder, with those above it */
    ACCESS_REMOVE,
    ACCESS_KINDS,
};

struct file_report {
    enum report_kind kind;
    enum access access;
    const char *path;
    const char *reason;  /* "" if a mount has refused it; the plan knows why */
    const char *outcome; /* what became of the change, where the program's error does not say */
    bool yields;         /* filesystem.unprotect would allow it */
};

void report_put(struct message *message, const struct file_report *report);

/* The texts point into the message. */
bool report_get(struct file_report *report, struct message *message);
