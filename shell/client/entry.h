/* To libc, and so to getenv, this process's environment is empty. */
#pragma once

#include "lib/base/arena.h"

/* The environment that the caller passed. */
string_list entry_environment(struct arena *arena);
