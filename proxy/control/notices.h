/* Lines for the command's stderr. A client in a retry loop must not be able to flood it. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    NOTICE_SLOTS = 32,         /* different lines at a time */
    NOTICE_WAIT_MS = 200,      /* in any one second, as all connections wait too */
    NOTICE_QUIET_SECONDS = 10, /* a line is news again after this long without its cause */
};

struct recent_notice {
    uint64_t hash;
    time_t until;
};

/* Ready for use when zeroed but for the socket. */
struct notices {
    int socket;
    struct recent_notice recent[NOTICE_SLOTS];
    struct recent_notice overflow;
    time_t second; /* in which it has waited for the shell, and for how long */
    long waited_ms;
};

/* Sends a PROXY_NOTICE, unless it is a repeat, one too many, or would have to wait. */
void notices_send(struct notices *notices, const char *text);

/*
 * The same for one command, by its step as audit_client_of has it. With "", for all. A step may end
 * as soon as its client is answered, so this waits a moment for the line to be written.
 */
void notices_send_to(struct notices *notices, const char *step, const char *text);

/* The same at a given time, in seconds of a clock that never goes back. */
void notices_send_at(struct notices *notices, const char *step, const char *text, time_t now);

/* Likewise a PROXY_WAITING, for all commands. */
void notices_send_waiting(struct notices *notices, const char *text);

/* Makes every line news again. */
void notices_forget(struct notices *notices);
