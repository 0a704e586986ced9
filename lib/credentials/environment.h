/* What a policy takes out of an environment. */
#pragma once

#include "lib/policy/policy.h"

/* Whether an entry of the policy denies, or masks, this variable. Built-in lists do not count. */
bool credentials_denies_variable(const struct policy *policy, const char *name);
bool credentials_masks_variable(const struct policy *policy, const char *name);

/* The environment without what is denied, scrubbed or to be masked. Kept entries are not copied. */
string_list credentials_scrub(struct arena *arena, const struct policy *policy,
                              const string_list *environment);

/* The values that credentials_scrub takes out, and the passwords in them, for redacting. */
string_list credentials_secret_values(struct arena *arena, const struct policy *policy,
                                      const string_list *environment);

/*
 * An ssh client chooses its variables, and a project which ones are secret. Returns the name of
 * such a one whose redaction would hide what `text` does, or NULL.
 */
const char *credentials_obscuring(struct arena *arena, const struct policy *policy,
                                  const string_list *environment, const char *text);
