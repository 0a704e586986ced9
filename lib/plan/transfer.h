/* A plan as text, for the init of the session that its command joins. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/policy/codec.h"

/* Leaves out what follows from the policy alone, which the session has already. */
void plan_transfer(struct codec *codec, struct plan *plan);

void repository_cache_transfer(struct codec *codec, struct repository_cache *survey);
