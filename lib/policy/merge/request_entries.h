/* The entries of network.requests that follow from other settings: exclusive masks, and presets. */
#pragma once

#include "lib/policy/policy.h"

/*
 * Adds an entry for each host of an exclusive mask. Entries are never lifted, so the hosts stay
 * closed to other credentials when the mask itself is replaced, denied or refused.
 */
void request_entries_add_exclusive(struct policy *policy, struct arena *arena,
                                   const struct policy_mask *mask, struct origin origin);

/*
 * Whether it is a preset's `allow` list, which only says how much of a host that preset opens.
 * The proxy adds up such lists for one host.
 */
bool request_entry_is_presets_list(const struct policy_requests *entry);

/* Whether allowed_domains covers the host pattern by an entry that no preset's list limits. */
bool request_entries_open_wholly(const struct policy *policy, struct arena *arena,
                                 const char *pattern);

/*
 * Drops a preset's list if its host was refused, and both list and host where something else opens
 * the whole host. Call this while allowed_domains still has its duplicates.
 */
void request_entries_settle_presets(struct policy *policy, struct arena *arena);
