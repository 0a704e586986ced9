/* A session's process outside the sandbox. It answers on the session's socket and holds the proxy.
 */
#pragma once

#include "shell/client/session.h"

/* In a fork of the founder. It ends when the keeper has. */
_Noreturn void steward_run(struct session *session, pid_t keeper_pid, int keeper, int founder);
