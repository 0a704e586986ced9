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
    bool carries_names;
};

/* An earlier plan, some of whose commands still run. */
struct running_call {
    struct arena arena; /* holds the names */
    struct names names;
    bool outdated; /* policy has changed since, so only its protected names still count */
    uint32_t number;
    uint32_t commands;
};

struct merge_terms {
    /* With either, the last plan's steps are not carried over, but only those that it carried. */
    bool revised;   /* policy has changed */
    bool same_call; /* `wanted` is for the same call as the last plan */
    /* No step is carried over for a path that the host no longer has. */
    bool (*exists)(const void *data, const char *path);
    const void *data;
    const struct running_call *running;
    size_t running_count;
};

/* The result has every step of `wanted` and points into it, but into nothing else. */
struct merged plan_merge(struct arena *arena, const struct merged *held, const struct plan *wanted,
                         const struct merge_terms *terms);

/* Whether it has anything that the plan which it was made for has not. */
bool merged_carries(const struct merged *merged);

/* For a plan whose list has had steps added: sorts them, and keeps the strictest at each path. */
void plan_sort_steps(struct plan *plan);
