/*
 * The supervisor is a session's process outside the sandbox. It is a fork of the client that
 * created the session, and has left that client's descriptors, folder and process group behind.
 *
 * It answers on the session's socket. For each call it proves that its plan is current, applies the
 * text rules, and has init start the command; see served_call.h. Between calls it follows the
 * policy, starts the proxy, and passes on notices. It ends the session once that has been idle for
 * sessions.idleTimeout. Init ends when the supervisor does, and every process with it.
 */
#pragma once

#include "shell/exec/title.h"
#include "shell/supervisor/session.h"

/* In that fork, with every signal blocked. `creator` is the socket to the client. */
_Noreturn void supervisor_run(struct session *session, const struct title *title, int creator);
