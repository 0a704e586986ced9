/* A session's process outside the sandbox. It answers on the session's socket and holds the proxy.
 */
#pragma once

#include "shell/client/session.h"
#include "shell/init/link.h"

/* In a fork of the creator. It ends when init has. */
_Noreturn void supervisor_run(struct session *session, const struct init_link *init, int creator);
