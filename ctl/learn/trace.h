/* Watches a command's system calls from inside its sandbox. */
#pragma once

#include "lib/base/error.h"
#include "lib/explain/attempt.h"

/*
 * Runs `argv` with its output on `output`, and adds the attempts on files that failed as they do
 * where a sandbox is the cause. What the command leaves running is ended when we exit.
 */
bool trace_run(attempt_list *attempts, struct arena *arena, char **argv, int output,
               struct error *err);
