#include "lib/plan/merge.h"

#include "lib/base/path.h"

#include <stdlib.h>
#include <string.h>

static int by_path(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

static int by_step(const void *left, const void *right)
{
    return path_compare(((const struct step *)left)->path, ((const struct step *)right)->path);
}

static bool is_listed(const string_list *sorted, const char *path)
{
    return sorted->count && bsearch(&path, sorted->items, sorted->count, sizeof(path), by_path);
}

static void sort(string_list *paths)
{
    if (paths->count)
        qsort(paths->items, paths->count, sizeof(*paths->items), by_path);
}

/* Whether the path was the last plan's own, and the new plan speaks for the same call. */
static bool is_superseded(const char *path, const struct merged *held,
                          const struct merge_terms *terms)
{
    return (terms->revised || terms->same_call) && !is_listed(&held->carried, path);
}

/* `next` is the nearest path after the step's that is carried over, or NULL. */
static bool is_carried(const struct step *step, const char *next, const struct merged *held,
                       const struct plan *wanted, const struct merge_terms *terms)
{
    const struct step *above = plan_step_at(wanted, step->path);

    if (!strcmp(above->path, step->path))
        return false;
    if (step->kind == STEP_PIN)
        return next && path_within(next, step->path) && step_is_writable(above);
    /* Its secret is gone, and the copy would show the file as it used to be. */
    if (step->found_as && string_list_has(&wanted->found_clean, step->found_as))
        return false;
    if (is_superseded(step->path, held, terms))
        return false;
    /* A denial that is new holds for what earlier calls were shown, too. */
    if (terms->revised && !step_shows_host(above) &&
        plan_step_at(&held->plan, above->path)->kind != above->kind)
        return false;
    return step->kind != STEP_FILE && terms->exists(terms->data, step->path);
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

static struct step copy_step(struct arena *arena, const struct step *step)
{
    return (struct step){.kind = step->kind,
                         .path = copy_text(arena, step->path),
                         .reason = copy_text(arena, step->reason),
                         .text = copy_text(arena, step->text),
                         .found_as = copy_text(arena, step->found_as),
                         .closed = step->closed,
                         .cleaned = step->cleaned};
}

static void merge_steps(struct merged *merged, struct arena *arena, const struct merged *held,
                        const struct plan *wanted, const struct merge_terms *terms)
{
    struct plan *plan = &merged->plan;
    const char *next = NULL;

    plan->steps = (__typeof__(plan->steps)){0};
    VEC_EACH (step, &wanted->steps)
        VEC_PUSH(arena, &plan->steps, *step);
    for (size_t i = held->plan.steps.count; i-- > 0;) {
        if (!is_carried(&held->plan.steps.items[i], next, held, wanted, terms))
            continue;
        VEC_PUSH(arena, &plan->steps, copy_step(arena, &held->plan.steps.items[i]));
        next = plan->steps.items[plan->steps.count - 1].path;
        VEC_PUSH(arena, &merged->carried, next);
    }
    sort(&merged->carried);
    struct step *steps = plan->steps.items;
    qsort(steps, plan->steps.count, sizeof(*steps), by_step);
    for (size_t i = 1; i < plan->steps.count; i++)
        for (steps[i].parent = i - 1; !path_within(steps[i].path, steps[steps[i].parent].path);)
            steps[i].parent = steps[steps[i].parent].parent;
}

/* One that is absent has no step, and must stay hidden if the host makes it. */
static bool is_still_secret(const char *path, const struct merged *merged,
                            const struct merged *held, const struct merge_terms *terms)
{
    bool had_step = !strcmp(plan_step_at(&held->plan, path)->path, path);

    if (had_step)
        return is_listed(&merged->carried, path);
    return !is_superseded(path, held, terms) &&
           strcmp(plan_step_at(&merged->plan, path)->path, path) != 0;
}

struct merged plan_merge(struct arena *arena, const struct merged *held, const struct plan *wanted,
                         const struct merge_terms *terms)
{
    struct merged merged = {.plan = *wanted};
    string_list *secrets = &merged.plan.secrets;

    merge_steps(&merged, arena, held, wanted, terms);
    *secrets = (string_list){0};
    VEC_EACH (secret, &wanted->secrets)
        VEC_PUSH(arena, secrets, *secret);
    VEC_EACH (secret, &held->plan.secrets)
        if (!is_listed(&wanted->secrets, *secret) && is_still_secret(*secret, &merged, held, terms))
            VEC_PUSH(arena, secrets, arena_strdup(arena, *secret));
    for (size_t i = wanted->secrets.count; i < secrets->count; i++)
        VEC_PUSH(arena, &merged.carried, secrets->items[i]);
    sort(&merged.carried);
    sort(secrets);
    return merged;
}
