/* The installation that this sbxctl belongs to. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <pwd.h>

/* What PREFIX was: "" for the root folder. NULL on failure. */
const char *installation_prefix(struct arena *arena, struct error *err);

/* Reads a file of share/sbxsh, and puts the prefix for @PREFIX@. NULL on failure. */
const char *installation_template(struct arena *arena, const char *prefix, const char *name,
                                  struct error *err);

/*
 * Whether every part is there, and the account can run the shell but replace no part, which takes
 * root to find out. Adds a warning for each part that some other user could replace.
 */
bool installation_check(struct arena *arena, const char *prefix, const struct passwd *account,
                        string_list *warnings, struct error *err);
