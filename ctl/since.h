/* The value of --since. */
#pragma once

#include "lib/base/arena.h"

#include <time.h>

/* Takes a span before now, or a time. Logs a text that is neither, and then fails. */
bool since_parse(struct timespec *when, struct arena *arena, const char *text);
