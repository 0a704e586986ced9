/* Where the log of an account that is not enrolled lies. Every plan hides that folder. */
#pragma once

#include "lib/base/arena.h"

#define AUDIT_HOME_FOLDER ".local/state/sbxsh/log"

/* The folder below that home, or NULL if `home` is NULL or not absolute. */
const char *audit_home_folder(struct arena *arena, const char *home);

/* The same, and makes it if it can. The home itself is never made. */
const char *audit_home_prepare(struct arena *arena, const char *home);
