/*
 * Answers a PROXY_RUN. A process of its own runs the mask's command, so that neither the daemon's
 * worker nor the supervisor waits for it. It passes the output on unread, and ends the command when
 * the proxy hangs up or PROXY_RUN_SECONDS have passed.
 */
#pragma once

#include "lib/base/arena.h"

/* `argv` is empty if policy has no such command. `logs`: stderr is the daemon's log, and stays
 * open. */
void secret_command_run(int proxy, const string_list *argv, const string_list *variables,
                        bool logs);
