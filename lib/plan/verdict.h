/* What a command would find at a path, read from the steps that the backend applies. */
#pragma once

#include "lib/plan/plan.h"

struct verdict {
    bool allowed;
    const char *path; /* where the links lead */
    const char *reason;
    bool by_host; /* it would be refused with no sandbox too, and no rule applies */
};

struct question {
    const char *path; /* absolute */
    bool writes;      /* of an absent path or a folder: whether a file can be made there */
    bool inside;      /* this process sees the plan's files, and not the host's */
};

/* Whether the step keeps something of the host's from commands. */
bool plan_step_hides(const struct plan *plan, const struct step *step);

bool plan_judge(struct verdict *verdict, struct arena *arena, const struct plan *plan,
                const struct question *question, struct error *err);
