#include "lib/plan/merge.h"

#include "lib/base/path.h"

#include <stdlib.h>
#include <string.h>

static int by_path(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

/* At one path, a cover comes before a mount that shows the host, and that before a pin. */
static int by_step(const void *left, const void *right)
{
    const struct step *one = left;
    const struct step *other = right;

    return path_compare(one->path, other->path)
               ?: step_shows_host(one) - step_shows_host(other)
               ?: (one->kind == STEP_PIN) - (other->kind == STEP_PIN)
               ?: (one->kind == STEP_WRITE) - (other->kind == STEP_WRITE);
}

void plan_sort_steps(struct plan *plan)
{
    struct step *steps = plan->steps.items;
    size_t kept = 1;

    if (!steps)
        return;
    qsort(steps, plan->steps.count, sizeof(*steps), by_step);
    for (size_t i = 1; i < plan->steps.count; i++) {
        struct step step = steps[i];
        for (step.parent = kept - 1; !path_within(step.path, steps[step.parent].path);)
            step.parent = steps[step.parent].parent;
        bool is_needless = step.kind == STEP_PIN && !step_is_writable(&steps[step.parent]);
        if (strcmp(step.path, steps[kept - 1].path) != 0 && !is_needless)
            steps[kept++] = step;
    }
    plan->steps.count = kept;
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

static bool is_carried(const struct step *step, const struct merged *held,
                       const struct plan *wanted, const struct merge_terms *terms)
{
    const struct step *above = plan_step_at(wanted, step->path);

    if (!strcmp(above->path, step->path))
        return false;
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
                         .trust = step->trust,
                         .found_as = copy_text(arena, step->found_as),
                         .closed = step->closed,
                         .cleaned = step->cleaned};
}

static void merge_steps(struct merged *merged, struct arena *arena, const struct merged *held,
                        const struct plan *wanted, const struct merge_terms *terms)
{
    struct plan *plan = &merged->plan;

    plan->steps = (__typeof__(plan->steps)){0};
    VEC_EACH (step, &wanted->steps)
        VEC_PUSH(arena, &plan->steps, *step);
    VEC_EACH (step, &held->plan.steps) {
        if (!is_carried(step, held, wanted, terms))
            continue;
        VEC_PUSH(arena, &plan->steps, copy_step(arena, step));
        VEC_PUSH(arena, &merged->carried, plan->steps.items[plan->steps.count - 1].path);
    }
    plan_sort_steps(plan);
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

/* A command's own folder has protected names, which stay so for as long as it runs. */
static void merge_names(struct merged *merged, struct arena *arena, const struct merge_terms *terms)
{
    const struct names wanted = merged->plan.names;
    struct names *names = &merged->plan.names;

    merged->carries_names = terms->running_count;
    if (!terms->running_count)
        return;
    names->rules = (name_rules){0};
    names->projects = string_list_copy(arena, &wanted.projects);
    VEC_EACH (rule, &wanted.rules)
        VEC_PUSH(arena, &names->rules, *rule);
    for (const struct running_call *call = terms->running;
         call < terms->running + terms->running_count; call++) {
        VEC_EACH (rule, &call->names.rules)
            if (rule->kind != NAME_LIFTED && (name_rule_yields(rule) || !call->outdated))
                VEC_PUSH(arena, &names->rules,
                         (struct name_rule){.kind = rule->kind,
                                            .path = copy_text(arena, rule->path),
                                            .reason = copy_text(arena, rule->reason)});
        VEC_EACH (project, &call->names.projects)
            if (!string_list_has(&names->projects, *project))
                VEC_PUSH(arena, &names->projects, copy_text(arena, *project));
    }
    names_sort(names);
}

bool merged_carries(const struct merged *merged)
{
    return merged->carried.count || merged->carries_names;
}

struct merged plan_merge(struct arena *arena, const struct merged *held, const struct plan *wanted,
                         const struct merge_terms *terms)
{
    struct merged merged = {.plan = *wanted};
    string_list *secrets = &merged.plan.secrets;

    merge_steps(&merged, arena, held, wanted, terms);
    merge_names(&merged, arena, terms);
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
