/* Settings files made at random from the table of keys, so that a new key is tried at once. */
#pragma once

#include "lib/base/arena.h"

/* Below the home. The random rules name these, and "work" is the workspace. */
extern const string_list random_paths;
extern const string_list random_hosts;

/*
 * JSON that depends on `seed` for what it says, and on `order` for the order that it says it in.
 * `more` is further members of "sandbox", with a comma after each.
 */
const char *random_settings(struct arena *arena, unsigned seed, unsigned order, const char *more);
