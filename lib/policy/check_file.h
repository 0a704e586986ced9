/* One file by itself, in the scope that its path suggests: what `sbxctl check FILE` looks at. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/managed.h"
#include "lib/policy/policy.h"
#include "lib/policy/schema/layer.h"

typedef VEC(struct policy) policy_variants;
typedef VEC(struct account_rule) account_rule_list;

/*
 * Gives the policy for an account that no entry of `accounts` names, and then one for each entry.
 * `path` is absolute; `environment` tells which files are the user's.
 */
bool policy_load_alone(policy_variants *variants, account_rule_list *entries, struct arena *arena,
                       const char *path, const string_list *environment, struct error *err);

/* Every entry of `accounts` in the managed files. Fails if one of those is not valid. */
bool policy_list_entries(account_rule_list *entries, struct arena *arena,
                         const policy_documents *documents, struct error *err);
