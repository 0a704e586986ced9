/* Carries a command from sbxsh to its monitor, on the command's socket. */
#pragma once

#include "lib/policy/codec.h"
#include "shell/exec/command.h"

/* Neither of these waits. They go in any order, and INIT_GO follows. */
bool request_send(int socket, const struct command *command, struct arena *arena,
                  struct error *err);

/* Sends those from one index up to another. Returns how far it got, with errno if not all the way.
 */
size_t request_send_descriptors(int socket, const struct descriptors *given, size_t from,
                                size_t to);

/* Their numbers and paths, without the descriptors themselves. */
void request_transfer_descriptors(struct codec *codec, struct descriptors *given);

/* Waits for all three. */
bool request_receive(int socket, struct command *command, struct arena *arena, struct error *err);

/* Reads back what no monitor has, from its end. Returns whether the command can never run. */
bool request_withdraw(int socket);

/* The command's process, by the socket that came with INIT_ENLIST; or 0. */
pid_t request_maker_of(int pair);
