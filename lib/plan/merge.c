#include "lib/plan/merge.h"

#include "lib/base/path.h"

#include <string.h>

/* Scripts in /tmp and the like each leave a step behind. */
enum {
    LEFTOVER_LIMIT = 256
};

/* One path, with the step that each plan has there. */
struct pair {
    const struct step *held;
    const struct step *wanted;
    const struct step *chosen; /* NULL if the held one is dropped */
    bool fresh;
};

typedef VEC(struct pair) pair_list;

static pair_list pair_up(struct arena *arena, const struct plan *session, const struct plan *wanted)
{
    const struct step *held = session->steps.items;
    const struct step *asked = wanted->steps.items;
    const struct step *held_end = held + session->steps.count;
    const struct step *asked_end = asked + wanted->steps.count;
    pair_list pairs = {0};

    while (held < held_end || asked < asked_end) {
        int order = held == held_end     ? 1
                    : asked == asked_end ? -1
                                         : path_compare(held->path, asked->path);
        struct pair pair = {0};
        if (order <= 0)
            pair.held = held++;
        if (order >= 0)
            pair.wanted = asked++;
        VEC_PUSH(arena, &pairs, pair);
    }
    return pairs;
}

/* The files of our making are the same for all commands of a session, or are written anew. */
static bool is_alike(const struct step *held, const struct step *wanted)
{
    return held->kind == wanted->kind && held->closed == wanted->closed &&
           (held->kind == STEP_FILE || held->text == wanted->text ||
            (held->text && wanted->text && !strcmp(held->text, wanted->text)));
}

static bool is_cover(const struct step *step)
{
    return step->kind != STEP_WRITE && step->kind != STEP_DEVICE && step->kind < STEP_FOLDER;
}

/* The nearest grant above the step, or NULL. */
static const struct step *writable_tree_of(const struct plan *plan, const struct step *step)
{
    const struct step *steps = plan->steps.items;

    while (step != steps) {
        step = &steps[step->parent];
        if (step->kind == STEP_WRITE)
            return step;
    }
    return NULL;
}

/* A plan says nothing of what needs a cover below a grant that only an earlier one had. */
static bool is_judged_by(const struct plan *wanted, const struct step *tree)
{
    return tree && step_is_writable(plan_step_at(wanted, tree->path));
}

static bool is_in_use(const struct step *step, const plan_list *running)
{
    VEC_EACH (plan, running)
        if (!strcmp(plan_step_at(*plan, step->path)->path, step->path))
            return true;
    return false;
}

static bool choose(struct pair *pair)
{
    const struct step *held = pair->held;
    const struct step *wanted = pair->wanted;

    /* Any mount holds a name as a pin would. */
    bool serves_as_pin = held && is_cover(held) && held->kind != STEP_PIN;
    pair->chosen = serves_as_pin && wanted->kind == STEP_PIN ? held : wanted;
    if (held && is_alike(held, pair->chosen))
        return true;
    pair->fresh = true;
    return held ? is_cover(held) && is_cover(wanted) : wanted->kind != STEP_FILE;
}

/* A new mount hides those below it, until they are made again. */
static bool may_force_hiding(const struct pair *pair, const struct pair *below,
                             const struct plan *session)
{
    const struct step *step = below->held;

    return !pair->fresh || pair->chosen->kind == STEP_PIN || !step || step->kind == STEP_PIN ||
           (is_cover(step) && !writable_tree_of(session, step));
}

/* From the deepest path up, since what becomes of a step turns on those below it. */
static bool settle(pair_list *pairs, const struct plan *session, const struct plan *wanted,
                   const plan_list *running)
{
    const struct pair *end = pairs->items + pairs->count;

    for (size_t i = pairs->count; i-- > 0;) {
        struct pair *pair = &pairs->items[i];
        const char *path = (pair->held ? pair->held : pair->wanted)->path;
        bool bears = false;
        if (pair->wanted && !choose(pair))
            return false;
        for (const struct pair *below = pair + 1;
             (pair->fresh || !pair->wanted) && below < end &&
             path_within((below->held ? below->held : below->wanted)->path, path);
             below++) {
            bears |= below->chosen != NULL;
            if (below->chosen && !may_force_hiding(pair, below, session))
                return false;
        }
        if (pair->wanted)
            continue;
        bool needless = is_cover(pair->held) &&
                        is_judged_by(wanted, writable_tree_of(session, pair->held)) &&
                        !is_in_use(pair->held, running);
        /* Its secret is gone, and the copy would show the file as it used to be. */
        needless |=
            pair->held->found_as && string_list_has(&wanted->found_clean, pair->held->found_as);
        /* A read-only folder that stays would wall in what the command may write. */
        if (needless && bears && pair->held->kind != STEP_PIN)
            return false;
        pair->chosen = needless && !bears ? NULL : pair->held;
    }
    return true;
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

static void add_step(struct plan *plan, struct arena *arena, struct step step)
{
    step.path = copy_text(arena, step.path);
    step.reason = copy_text(arena, step.reason);
    step.text = step.size ? NULL : copy_text(arena, step.text);
    step.placeholder.text = copy_text(arena, step.placeholder.text);
    step.lock_note = copy_text(arena, step.lock_note);
    step.found_as = copy_text(arena, step.found_as);
    if (plan->steps.count)
        step.parent = (size_t)(plan_step_at(plan, step.path) - plan->steps.items);
    VEC_PUSH(arena, &plan->steps, step);
}

static void add_paths(string_list *paths, struct arena *arena, const string_list *more)
{
    const string_list before = *paths;

    VEC_EACH (path, more) {
        bool known = false;
        VEC_EACH (other, &before)
            known = known || !strcmp(*other, *path);
        if (!known)
            VEC_PUSH(arena, paths, arena_strdup(arena, *path));
    }
}

static void copy_lists(struct plan *plan, struct arena *arena, const struct plan *wanted,
                       const plan_list *running)
{
    plan->secrets = plan->granted = plan->unix_sockets = (string_list){0};
    plan->bare_checks = plan->banned = plan->found_clean = (string_list){0};
    plan->environment = (string_list){0};
    add_paths(&plan->environment, arena, &wanted->environment);
    add_paths(&plan->granted, arena, &wanted->granted);
    add_paths(&plan->unix_sockets, arena, &wanted->unix_sockets);
    add_paths(&plan->secrets, arena, &wanted->secrets);
    add_paths(&plan->bare_checks, arena, &wanted->bare_checks);
    add_paths(&plan->banned, arena, &wanted->banned);
    VEC_EACH (other, running) {
        add_paths(&plan->bare_checks, arena, &(*other)->bare_checks);
        add_paths(&plan->banned, arena, &(*other)->banned);
    }
}

static bool has_same_secrets(const struct plan *session, const struct plan *wanted)
{
    bool same = session->secrets.count == wanted->secrets.count;

    for (size_t i = 0; same && i < wanted->secrets.count; i++)
        same = !strcmp(session->secrets.items[i], wanted->secrets.items[i]);
    return same;
}

static bool has_same_ports(const struct plan *session, const struct plan *wanted)
{
    size_t count = session->local_ports.count;

    return count == wanted->local_ports.count &&
           (!count || !memcmp(session->local_ports.items, wanted->local_ports.items,
                              count * sizeof(uint16_t)));
}

bool plan_merge(struct merged *merged, struct arena *arena, const struct plan *session,
                const struct plan *wanted, const plan_list *running)
{
    pair_list pairs = pair_up(arena, session, wanted);
    struct plan *plan = &merged->plan;

    if (!has_same_ports(session, wanted) || !settle(&pairs, session, wanted, running))
        return false;
    *merged = (struct merged){.plan = *session,
                              .new_secrets = !has_same_secrets(session, wanted),
                              .origins = arena_alloc(arena, pairs.count * sizeof(struct step *))};
    plan->steps = (__typeof__(plan->steps)){0};
    VEC_EACH (pair, &pairs) {
        merged->differs |= pair->fresh || pair->chosen != pair->wanted || !pair->wanted;
        merged->remounts |= pair->fresh || !pair->chosen;
        if (!pair->chosen) {
            VEC_PUSH(arena, &merged->dropped, pair->held);
            continue;
        }
        merged->origins[plan->steps.count] = pair->fresh ? NULL : pair->held;
        add_step(plan, arena, *pair->chosen);
    }
    copy_lists(plan, arena, wanted, running);
    return plan->steps.count <= wanted->steps.count + LEFTOVER_LIMIT * (1 + running->count);
}
