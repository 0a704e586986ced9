/* Gives a command the caller's descriptors, none of which may lead further than the caller meant.
 */
#pragma once

#include "shell/exec/descriptors.h"
#include "shell/init/sandbox.h"

/*
 * In init. A file that is passed for reading becomes read-only where the sandbox's Landlock
 * rules would let it be opened again for writing.
 */
bool fd_passing_seal(struct descriptors *given, const struct view *view, struct error *err);

/* In init: those that /dev/fd/N could not open again by the rules of the view alone. */
descriptor_list fd_passing_external_fds(const struct descriptors *given, const struct plan *plan,
                                        struct arena *arena);

/* In the monitor: moves a descriptor of its own above the numbers that the command needs. */
bool fd_passing_raise(const struct descriptors *given, int *fd);

/* Closes all other descriptors but `socket`, which it raises. */
bool fd_passing_clear(struct descriptors *given, int *socket, struct arena *arena,
                      struct error *err);

/* Then, with the command's terminal or -1: gives each descriptor its number. */
bool fd_passing_place(struct descriptors *given, const struct plan *plan, int terminal,
                      struct error *err);

/* Once the command has them: closes all but what fd_passing_return needs. */
void fd_passing_forget(const struct descriptors *given);

/* When it has ended: the caller reads on from where the command stopped. */
void fd_passing_return(const struct descriptors *given);
