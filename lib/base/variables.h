/* An environment as a list of "NAME=VALUE", apart from the process's own. */
#pragma once

#include "lib/base/arena.h"

/* NULL if the variable is unset or empty. */
const char *variables_get(const string_list *variables, const char *name);

/* Both act on every entry of that name, should there be several. */
void variables_unset(string_list *variables, const char *name);
void variables_set(string_list *variables, struct arena *arena, const char *name,
                   const char *value);

/* What stands before the "=" of an entry. */
const char *variables_name(struct arena *arena, const char *entry);
