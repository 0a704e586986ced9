/* Gives a command the caller's descriptors, none of which may lead further than the caller meant.
 */
#pragma once

#include "shell/exec/descriptors.h"
#include "shell/init/sandbox.h"

/*
 * In the keeper. A file that is passed for reading becomes read-only where the sandbox's Landlock
 * rules would let it be opened again for writing.
 */
bool handover_seal(struct descriptors *given, const struct view *view, struct error *err);

/* In the keeper: those that /dev/fd/N could not open again by the rules of the view alone. */
descriptor_list handover_strangers(const struct descriptors *given, const struct plan *plan,
                                   struct arena *arena);

/* In the leader: moves a descriptor of its own above the numbers that the command needs. */
bool handover_raise(const struct descriptors *given, int *fd);

/* Closes all other descriptors but `socket`, which it raises. */
bool handover_clear(struct descriptors *given, int *socket, struct arena *arena, struct error *err);

/* Then, with the command's terminal or -1: gives each descriptor its number. */
bool handover_place(struct descriptors *given, const struct plan *plan, int terminal,
                    struct error *err);

/* Once the command has them: closes all but what handover_return needs. */
void handover_forget(const struct descriptors *given);

/* When it has ended: the caller reads on from where the command stopped. */
void handover_return(const struct descriptors *given);
