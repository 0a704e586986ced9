/*
 * Makes the calls that change files, on a command's behalf.
 *
 * Landlock gives commands no right to write in any tree, and seccomp sends each call that would to
 * the guard. The guard copies the paths, resolves them to descriptors (lookup.h), has the result
 * judged (judge.h), and makes the call on those descriptors. So no other thread can swap a path, a
 * link or a folder between the check and the change. What a command opens comes back to it as a
 * descriptor, and it writes through that at full speed.
 */
#pragma once

#include "shell/guard/file_call.h"

void files_start(struct files *files, const struct process_table *processes);

/*
 * With each plan's devices and folders of terminals. Those of the first, which comes before any
 * call, are the ones that Landlock lets commands open.
 */
void files_note_devices(struct files *files, const string_list *paths);

/* Answers any call that is not one for sockets_answer. */
long files_answer(struct files *files, struct trap *trap);
