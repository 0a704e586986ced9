/* Turns a policy's lists of hosts into rules that can judge a connection. */
#pragma once

#include "lib/host/host_rules.h"
#include "lib/policy/policy.h"

/*
 * Add a policy's deniedDomains, or its allowedDomains, with all that goes with them. The first also
 * sets the remedy, if there is none yet. Both keep copies.
 */
bool host_rules_add_denials(struct host_rules *rules, struct arena *arena,
                            const struct policy *policy, struct error *err);
bool host_rules_add_allowances(struct host_rules *rules, struct arena *arena,
                               const struct policy *policy, struct error *err);

/* Whether an entry of allowedDomains comes from --allow-host. */
bool host_entry_is_lent(const struct policy_text *entry);
