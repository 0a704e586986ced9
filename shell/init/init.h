/*
 * Init is the first process in a session's user, mount, IPC and outer pid namespace, and the only
 * one with the host's tree and the capabilities to mount. It is a fresh run of sbxsh with no
 * environment, and all that it knows comes from the supervisor: plans, and sockets to run commands
 * on. It builds the view, keeps it in step with the plan and the host, and carries connections to
 * published ports. Its two children are the guard and the spawner, and commands, which live in the
 * spawner's pid namespace, cannot see it. When it ends, the kernel ends them all.
 */
#pragma once

#include "lib/base/error.h"

/* For the start of main. Returns unless init_link_start has made this process. */
void init_run_if_due(char **argv);

/* For a sandbox that could not be built: tells the first command why, and exits. */
_Noreturn void init_refuse(const struct error *err);
