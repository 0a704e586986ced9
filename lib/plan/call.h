/* One call's part of a plan. Neither function looks at a file or makes a system call. */
#pragma once

#include "lib/plan/plan.h"

struct call_plan {
    const char *folder;
    string_list environment;
    plan_hints hints;
};

/*
 * Whether a plan that was made for an earlier caller is also this one's, provided that the files
 * are as they were; see lib/fs/proof.h. That takes the same folder and workspace, a script and
 * snapshot that it shows, and the same value of each variable that bears on policy or plan.
 */
bool plan_fits(const struct plan *plan, const struct caller *caller);

/* For a caller that the plan fits. The result points into `plan`, `caller` and `arena`. */
struct call_plan plan_call(struct arena *arena, const struct plan *plan,
                           const struct caller *caller);
