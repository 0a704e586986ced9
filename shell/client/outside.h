/* Runs a command with no sandbox. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/*
 * Has bash run `text` with no start-up file. With a `status` it waits, passing signals on;
 * with NULL it returns only on failure.
 */
bool outside_run(int *status, struct arena *arena, const char *text, string_list environment,
                 struct error *err);
