/*
 * A command's way into its session: it joins one that runs, or founds one.
 *
 *     sbxsh           one for each command
 *     supervisor         outside; answers on the session's socket, and holds the proxy
 *     init          pid 1 inside; holds the covers
 *     └─ monitor       one for each command
 */
#pragma once

#include "lib/daemon/link.h"
#include "lib/session/address.h"
#include "shell/client/limits.h"
#include "shell/client/notes.h"
#include "shell/exec/command.h"
#include "shell/exec/title.h"
#include "shell/supervisor/proxy_link.h"

/* The caller fills in the first group. A supervisor goes on with its creator's. */
struct session {
    struct arena *arena;
    const struct policy *policy;
    const struct policy_sources *sources;
    const struct managed_link *managed;
    const struct title *title;
    const struct notes *notes;
    struct limits *limits;
    struct caller *caller;
    struct command *command;
    bool isolated; /* the command gets a session of its own, which ends with it */

    const char *id;
    const char *place_key;
    const char *supplies_key;
    struct address address; /* its home is NULL if there can be none */
    int supervisor;         /* the socket to it, or -1 */
    int listener;           /* while a new session has no supervisor yet; else -1 */
    bool placed;            /* one of those two has been looked for */
    bool joins;             /* it was running already */
    bool leaving;
    bool lost; /* the session ended under us, and all must be tried again */
    struct masker masker;
    struct surveyor surveyor;
    struct proxy_link proxy;
    const mask_values *real;
    mask_values masked;
    string_list mask_warnings;
    string_list hints;
    bool holds_notes;
    string_list held;
};

/* Builds the command's plan, and settles on its session. */
bool session_find(struct session *session, struct error *err);

/* Passes the command on, and returns its socket, or -1. Every signal must be blocked. */
int session_enter(struct session *session, struct error *err);

/* Prints the notices that are waiting. */
void session_hear(struct session *session);

/* Keeps notices back from now on; or prints those that were kept, and keeps no more. */
void session_hold_notes(struct session *session, bool hold);

/*
 * Prints the last notices and lets go. `fits` is false if the session turned the command away.
 * `terminal` is a master to be drained, or -1.
 */
void session_leave(struct session *session, bool fits, int terminal);

/* Starts on that, and does not wait. */
void session_take_leave(struct session *session, bool fits, int terminal);
