/* The `accounts` list: parts of managed policy for some users and groups. */
#pragma once

#include "lib/policy/load.h"
#include "lib/policy/schema/reader.h"

bool accounts_read(struct reader *reader, const struct node *node, const struct key *key);

/* Appends the layers of the entries that take in the account: by a group first, then by name. */
bool accounts_apply(layer_list *layers, struct arena *arena, const struct policy_account *account,
                    struct error *err);
