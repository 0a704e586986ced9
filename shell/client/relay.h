/* Stands in for a command toward its caller: passes on signals, the terminal and notices. */
#pragma once

#include "shell/client/session_link.h"

struct outcome {
    int status;   /* as from wait */
    bool typed;   /* the signal that ended the command came from the keyboard */
    bool started; /* the command may have run */
};

/*
 * Runs the call in the session that the link leads to, and closes the link. If the command does not
 * start, the process is left as it was, and the link says whether to try again.
 */
bool relay_run(struct session_link *session, struct outcome *outcome, struct error *err);

/* Exits as the command did, or dies by the same signal. */
_Noreturn void relay_exit_like(const struct outcome *outcome);
