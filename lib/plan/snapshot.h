/* The read-only copy of its policy and plan that a sandbox holds. It has no secret in it. */
#pragma once

#include "lib/plan/plan.h"

#define SNAPSHOT_PATH "/dev/.sbxsh/policy"

/* Of the plan it keeps the workspace, the steps without their texts, and what they restrict. */
const char *snapshot_encode(struct arena *arena, const struct policy *policy,
                            const struct plan *plan);

bool snapshot_decode(struct policy *policy, struct plan *plan, struct arena *arena,
                     const char *text, struct error *err);

/* For a process inside a sandbox; see inside.h. */
bool snapshot_read(struct policy *policy, struct plan *plan, struct arena *arena,
                   struct error *err);
