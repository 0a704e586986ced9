/* A session's process outside the sandbox. It answers on the session's socket and holds the proxy.
 */
#pragma once

#include "shell/client/session.h"

/* In a fork of the creator. It ends when init has. */
_Noreturn void supervisor_run(struct session *session, pid_t init_pid, int init, int creator);
