/* In a monitor: gives a command the caller's descriptors, none leading further than was meant. */
#pragma once

#include "shell/exec/descriptors.h"

/* Replaces those that lie on the host's mounts. `init` is the spawner's socket. */
bool fd_passing_open_again(struct descriptors *given, int init, struct error *err);

/*
 * In the command's process: gives each descriptor its number. First it moves the socket and the
 * command's terminal, or -1, out of their way.
 */
bool fd_passing_place(const struct descriptors *given, int *socket, int *terminal,
                      struct arena *arena, struct error *err);

/* Once the command has them: closes all but what fd_passing_return needs. */
void fd_passing_forget(struct descriptors *given);

/* When it has ended: the caller reads on from where the command stopped. */
void fd_passing_return(const struct descriptors *given);
