/* Carries a command from sbxsh to the init of a running session. */
#pragma once

#include "shell/exec/command.h"

/* Never waits: the socket must have room for all of it. */
bool request_send(int socket, const struct command *command, struct arena *arena,
                  struct error *err);

/* Never waits either. The descriptors that came are in the command's list, also after a failure. */
bool request_receive(int socket, struct command *command, struct arena *arena, struct error *err);

/* Reads back what init has not, from its end. Returns whether the command can never run. */
bool request_withdraw(int socket);
