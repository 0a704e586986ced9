/* Weighs layers against each other. Nothing here touches the system. */
#pragma once

#include "lib/policy/load.h"
#include "lib/policy/schema/layer.h"

/*
 * The layers come in the order managed, flags, user, projects, since each can put locks on those
 * that follow. Within a scope, a later layer wins.
 */
void policy_merge(struct policy *policy, struct arena *arena, const layer_list *layers,
                  const struct policy_account *account);

/* The last setting of the named key among the managed layers, or NULL. */
const struct setting *merge_managed_setting(const layer_list *layers, const char *name);
