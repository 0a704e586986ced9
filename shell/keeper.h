/*
 * The keeper is the sandbox's pid 1. It builds the sandbox, starts the command, keeps the covers in
 * place, and cleans up: also when sbxsh is killed, since it has a process session of its own.
 */
#pragma once

#include "shell/command.h"

/* For the child of namespaces_fork, with all signals blocked. Speaks lib/wire/keeper.h. */
_Noreturn void keeper_run(const struct command *command, int control);
