/* What a single string may be, for each type of key. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/keys.h"

/* Returns the text as the policy keeps it, or NULL with an error that does not give its place. */
const char *entry_check(struct arena *arena, const struct key *key, const char *text,
                        struct error *err);

/* Whether a rule in a harness's `permissions` speaks of files or hosts that commands may reach. */
bool entry_feeds_sandbox(const struct key *key, const char *rule);
