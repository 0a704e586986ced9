/* Both ends of a call that moves from one session to a narrower one; see lib/wire/task.h. */
#pragma once

#include "lib/base/error.h"
#include "lib/command/invocation.h"

/* Inside a sandbox: the real path of the workspace that is asked for, if it narrows this one's. */
const char *task_find_folder(const struct invocation *call, const string_list *environment,
                             struct arena *arena);

/* Runs `argv` in the folder's session. Returns a status as from wait, or -1 with an error. */
int task_run(const char *folder, const string_list *argv, const string_list *environment,
             struct arena *arena, struct error *err);

/* Takes the command from stdin and runs it with `shell`. Returns an exit code. */
int task_serve(const char *shell, const string_list *environment, struct arena *arena);
