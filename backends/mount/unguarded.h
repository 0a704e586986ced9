/*
 * Where there is no guard to hold a plan's names, mounts do what they can. Each name that exists
 * and may not be changed is mounted read-only, and the folders above it are pinned. A name that is
 * absent has nothing to mount on, and can be made.
 */
#pragma once

#include "lib/plan/plan.h"

/* The plan with those further steps, for what the tree `host` has now. It points into `plan`. */
struct plan unguarded_plan(struct arena *arena, const struct plan *plan, int host);
