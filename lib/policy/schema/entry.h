/* What a single string may be, for each form of key. */
#pragma once

#include "lib/policy/schema/keys.h"

/* Returns the text as the policy keeps it, or NULL with an error that does not give its place. */
const char *entry_check(struct arena *arena, const struct key *key, const char *text,
                        struct error *err);

/* The choice at `index`, which must be one of the key's. */
const char *entry_choice(struct arena *arena, const struct key *key, unsigned index);

/* A pattern that matches just this path, whatever characters it holds. */
const char *entry_literal(struct arena *arena, const char *path);
