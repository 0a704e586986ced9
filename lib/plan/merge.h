/*
 * Each call's plan has a few steps of its own: for its script, its repository, a store that one of
 * its variables has moved. The processes of earlier calls still depend on theirs, so a session that
 * is busy carries those over into each new plan.
 */
#pragma once

#include "lib/plan/plan.h"

struct merged {
    struct plan plan;
    string_list carried; /* the paths of the steps and secrets that were carried over, in order */
};

struct merge_terms {
    /* With either, the last plan's steps are not carried over, but only those that it carried. */
    bool revised;   /* policy has changed */
    bool same_call; /* `wanted` is for the same call as the last plan */
    /* No step is carried over for a path that the host no longer has. */
    bool (*exists)(const void *data, const char *path);
    const void *data;
};

/* The result has every step of `wanted` and points into it, but not into `held`. */
struct merged plan_merge(struct arena *arena, const struct merged *held, const struct plan *wanted,
                         const struct merge_terms *terms);

/* For a plan whose list has had steps added: sorts them, and keeps the strictest at each path. */
void plan_sort_steps(struct plan *plan);
