/* Whether this process is in a sandbox, learnt from the kernel and never from a variable. */
#pragma once

#include "lib/base/arena.h"

/* If it is, the path of its inner shell; else NULL. */
const char *inside_shell(struct arena *arena);
