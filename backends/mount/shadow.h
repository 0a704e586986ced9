/*
 * Without Landlock, a hidden name must outlast the host's replacing or making it in another way.
 * Its folder is shown as one of our own, with each of the other entries mounted in it.
 */
#pragma once

#include "lib/plan/plan.h"

struct view;

typedef VEC(struct shadow *) shadow_list;

/* For the secrets in what `step` shows. Call it once that is mounted, and before any step below. */
bool shadows_make(struct view *view, const struct step *step, struct error *err);

/* Shows what the host has added or replaced since. False if `wanted` needs a new view for that. */
bool shadows_refresh(struct view *view, const struct plan *wanted);
