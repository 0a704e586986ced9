/* A client's line to its session's supervisor. lib/wire/supervisor.h has the messages. */
#pragma once

#include "shell/client/limits.h"

/* Why a command did not start, where another attempt may do better. */
enum setback {
    SETBACK_NONE,
    SETBACK_DECLINED, /* the client must read the policy, and find its session by that */
    SETBACK_LOST,     /* the session ended, or made way */
    SETBACK_STUCK,    /* it does not answer, so the command needs one of its own */
};

/* The caller fills in the first group for each attempt. */
struct session_link {
    struct arena *arena;
    struct call *call;
    struct managed_link *managed; /* the line on which the command is announced, once it is */
    const string_list *hints;     /* the client's own, for a prompt */
    string_list *said;            /* what was printed before any attempt's command began */
    int report;                   /* from harness_divert_report */
    off_t errors_start;           /* where the command's errors begin, if stderr is a file; or -1 */
    int supervisor;
    bool created; /* by this client */

    enum setback setback;
    struct welcome welcome;
    struct limits limits;
    size_t passed; /* of the call's descriptors */
    bool init_has_gone;
    bool leaving;
    bool holds_notes;
    long held_until; /* by clock_now; notes are held until then in any case */
    string_list held;
};

/* Prints a line, unless an earlier attempt has. */
void session_link_say(string_list *said, struct arena *arena, const char *line);

/* Passes the call on, and returns the socket to its monitor, or -1. Every signal must be blocked.
 */
int session_link_enter(struct session_link *link, struct error *err);

/* Answers INIT_ENLIST. On failure the command must not run. */
bool session_link_enlist(struct session_link *link, int process, struct error *err);

/* When the command's socket has closed with no word. */
void session_link_retire(struct session_link *link);

/* Prints the notices that are waiting. */
void session_link_hear(struct session_link *link);

/* Keeps notices back from now on; or prints those that were kept, and keeps no more. */
void session_link_hold_notes(struct session_link *link, bool hold);

/* The milliseconds after which that is due again, to release notes; or -1. */
int session_link_timeout(const struct session_link *link);

/* Tells the supervisor how the command has ended. Does not wait for its answer. */
void session_link_take_leave(struct session_link *link, int status);

/*
 * Prints the last notices, and closes the link. `status` is NULL unless the command has run to its
 * end. `terminal` is a master that background processes may still write to, or -1.
 */
void session_link_leave(struct session_link *link, const int *status, int terminal);
