/*
 * Root does not work on the texts of records. A process of the daemon that has records starts its
 * own program anew as SCRIBE_NAME, which gives up root's rights as the parser does, and lasts as
 * long as that process. The scribe takes secrets out, keeps the budgets, links the chain and tells
 * syslog. Root only opens the files for it, for each write. Nothing here but scribe_open runs as
 * root.
 */
#pragma once

#define SCRIBE_NAME "sbxpolicyd-scribe"

enum {
    SCRIBE_BLOB_LIMIT = 64 << 20
};

/* On the SOCK_SEQPACKET socket that is the scribe's stdin. */
enum scribe_message {
    /* Numbers: enum audit_source, uid, how many secrets; texts: account, session, run and login, or
     * "" for each; a blob: a list of the secrets, and then of the batch. */
    SCRIBE_BATCH,
    SCRIBE_OPEN, /* from the scribe; answered by SCRIBE_FILE for the head, the budget and the log */
    SCRIBE_FILE, /* number: an errno; perhaps the file */
    SCRIBE_DONE, /* from the scribe; text: why the batch failed, or "" */
};

/* Opens the time zone and syslog, while it still may. */
void scribe_open(void);

/* Returns an exit status. */
int scribe_serve(void);
