/*
 * A command's monitor: a confined child of init that leads the command's process session,
 * starts it, passes signals to it, and tells sbxsh how it ended.
 */
#pragma once

#include "shell/exec/command.h"

/* Exits with 0 if the command did. */
_Noreturn void monitor_run(struct command *command, int socket);
