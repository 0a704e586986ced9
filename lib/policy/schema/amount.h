/* Numbers that are written with a unit: "512M", "50%", "10m". The key's form says which. */
#pragma once

#include "lib/policy/parse/tree.h"
#include "lib/policy/schema/keys.h"

bool amount_has_unit(const struct key *key);

/* Sets `number` to bytes, percent of a core, or seconds. Returns NULL, or what is wrong. */
const char *amount_read(long *number, struct arena *arena, const struct key *key,
                        const struct node *node);

/* With the largest unit that divides it. */
const char *amount_text(struct arena *arena, const struct key *key, long number);
