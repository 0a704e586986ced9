/* Stands in for a command toward its caller: passes on signals, the terminal and notices. */
#pragma once

#include "shell/client/session.h"

struct outcome {
    int status;   /* as from wait */
    bool typed;   /* the signal that ended the command came from the keyboard */
    bool started; /* the command may have run */
};

/*
 * Runs the command in the session that session_find settled on, and leaves that. If it does not
 * start, the process is left as it was, and `session->lost` says whether to try again.
 */
bool relay_run(struct session *session, struct outcome *outcome, struct error *err);

/* Exits as the command did, or dies by the same signal. */
_Noreturn void relay_exit_like(const struct outcome *outcome);
