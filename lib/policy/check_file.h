/* One file by itself, in the scope that its path suggests: what `sbxctl check FILE` looks at. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"

typedef VEC(struct policy) policy_variants;

/*
 * Gives the policy for an account that no entry of `accounts` names, and then one for each entry.
 * `path` is absolute; `environment` tells which files are the user's.
 */
bool policy_load_alone(policy_variants *variants, struct arena *arena, const char *path,
                       const string_list *environment, struct error *err);
