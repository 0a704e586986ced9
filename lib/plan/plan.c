#include "lib/plan/plan.h"

#include "lib/base/path.h"

const struct step *plan_step_at(const struct plan *plan, const char *path)
{
    const struct step *steps = plan->steps.items;
    size_t low = 0;

    for (size_t high = plan->steps.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (path_compare(steps[middle].path, path) <= 0)
            low = middle;
        else
            high = middle;
    }
    while (!path_within(path, steps[low].path))
        low = steps[low].parent;
    return &steps[low];
}

bool step_shows_host(const struct step *step)
{
    return step->kind == STEP_READ || step->kind == STEP_DEVICE || step_is_writable(step) ||
           (step->kind == STEP_LAYER && !step->closed);
}

bool step_is_own(const struct step *step)
{
    return !step_shows_host(step) && step->kind != STEP_HIDE && step->kind != STEP_BLANK &&
           step->kind != STEP_COPY;
}

bool step_is_private(const struct step *step)
{
    return step->kind == STEP_LAYER || step->kind == STEP_HOME;
}

void plan_link_steps(struct plan *plan)
{
    struct step *steps = plan->steps.items;

    for (size_t i = 1; i < plan->steps.count; i++)
        for (steps[i].parent = i - 1; !path_within(steps[i].path, steps[steps[i].parent].path);)
            steps[i].parent = steps[steps[i].parent].parent;
}

bool step_is_writable(const struct step *step)
{
    return step->kind == STEP_WRITE || step->kind == STEP_PIN;
}
