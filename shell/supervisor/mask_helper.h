/* Runs git or gh outside the sandbox, to learn a login that only the user's helpers know. */
#pragma once

#include "lib/base/arena.h"
#include "lib/plan/plan.h"

/* As helper_run, with few of the variables. Returns what it printed. */
char *mask_helper_ask(struct arena *arena, const struct caller *caller, const char *const *argv,
                      const char *input);
