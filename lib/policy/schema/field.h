/* The fields of a resolved policy, reached through their keys, which must be stored ones. */
#pragma once

#include "lib/policy/schema/layer.h"

struct setting field_default(const struct key *key);

/* 1, but for a list. */
size_t field_count(const struct policy *policy, const struct key *key);
struct setting field_at(const struct policy *policy, const struct key *key, size_t index);

/* Replaces a value, or adds to a list. */
void field_put(struct policy *policy, struct arena *arena, const struct setting *setting);

void field_remove(struct policy *policy, const struct key *key, size_t index);

/* Clears all else. */
void fields_set_defaults(struct policy *policy, struct arena *arena);

/* Keeps the first of the entries that mean the same in each list of texts, in their order. */
void fields_drop_duplicates(struct policy *policy, struct arena *arena);
