/* The fields of a resolved policy, reached through their keys. */
#pragma once

#include "lib/policy/layer.h"

struct setting field_default(const struct key *key);

/* An enforced key's present value and origin. A list comes back empty, with the default's. */
struct setting field_get(const struct policy *policy, const struct key *key);

/* Replaces a value, or adds to a list. */
void field_put(struct policy *policy, struct arena *arena, const struct setting *setting);

/* Clears all else. */
void fields_set_defaults(struct policy *policy, struct arena *arena);

/* Keeps the first of equal entries in each list, in their order. */
void fields_drop_duplicates(struct policy *policy, struct arena *arena);
