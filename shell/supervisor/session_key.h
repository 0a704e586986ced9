/* Which commands share a /tmp, and which of those share a session. */
#pragma once

#include "lib/base/digest.h"
#include "lib/daemon/link.h"
#include "lib/plan/masker.h"
#include "lib/plan/plan.h"

/* The same for one workspace under one policy, whatever its files say about hosts. */
const char *key_of_place(struct arena *arena, const struct policy *policy,
                         const struct policy_sources *sources, const char *workspace);

/* What else an admin may change: root's secrets that it masks, and sbxsh itself. */
const char *key_of_supplies(struct arena *arena, const struct policy *policy,
                            const struct managed_link *managed, const struct caller *caller);

/*
 * Within a place: the supplies, the caller's groups and namespaces, and the values to be masked,
 * which may be NULL. The place's seed keeps the name from giving those away.
 */
const char *key_of_session(struct arena *arena, const char *supplies, const struct policy *policy,
                           const struct caller *caller, const mask_values *real, const char *seed);
