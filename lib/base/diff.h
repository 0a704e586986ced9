/* Shows a person how two texts differ. */
#pragma once

#include "lib/base/arena.h"

/* The hunks of a unified diff, with three lines of context; "" if the texts are the same. */
const char *diff_hunks(struct arena *arena, const char *before, const char *after);
