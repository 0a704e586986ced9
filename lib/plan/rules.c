/*
 * Sorted by path, the rules of a folder come just before all that lie below it. So one sweep with
 * a stack knows at each path what the rules above add up to, applies those at the path itself, and
 * adds a step wherever the view changes.
 */
#include "lib/plan/rules.h"

#include "lib/base/path.h"

#include <stdlib.h>
#include <string.h>

enum view {
    VIEW_READ,
    VIEW_LAYER,
    VIEW_WRITE,
    VIEW_HIDDEN,
    VIEW_OWN
};

/* What the rules at and above a path add up to. */
struct standing {
    const char *path;
    bool is_own;        /* something of the sandbox's stands in for the host's files */
    uint64_t hidden_by; /* the tiers whose RULE_HIDE no grant has lifted */
    bool hidden_forced;
    bool granted; /* for writing */
    bool layered; /* the nearest step is a layer that shows the host's files */
    bool read_only;
    bool read_only_forced;
    bool below_writable; /* a grant for writing, or the sandbox's /tmp, lies at or above it */
    bool below_write;    /* such a grant does */
};

/* The rules at one path. */
struct group {
    const char *path;
    const struct rule *rule[RULE_KINDS];
    uint64_t tiers[RULE_KINDS]; /* those that the rules of each kind hide by, or lift */
};

struct sweep {
    struct plan *plan;
    struct arena *arena;
};

static enum view view_of(const struct standing *standing)
{
    if (standing->is_own)
        return VIEW_OWN;
    if (standing->hidden_by || standing->hidden_forced)
        return VIEW_HIDDEN;
    if (standing->read_only || standing->read_only_forced)
        return VIEW_READ;
    return standing->granted ? VIEW_WRITE : standing->layered ? VIEW_LAYER : VIEW_READ;
}

static bool grants_writing(const struct group *group)
{
    return group->rule[RULE_WORK] || group->rule[RULE_WRITE];
}

/* Any grant shows the host's files again, but for one to read that may only lift its own rules. */
static void apply_own(struct standing *now, const struct group *group)
{
    bool grants_reading = group->tiers[RULE_READ] & tier_bit(TIER_COMMON);

    if (group->rule[RULE_OWN]) {
        now->is_own = true;
        now->granted = false;
    }
    if (grants_writing(group) || grants_reading || group->rule[RULE_SHOW])
        now->is_own = false;
}

/* In each of these two functions, a later line wins over an earlier one at the same path. */
static void apply_writing(struct standing *now, const struct group *group)
{
    if (grants_writing(group)) {
        now->granted = true;
        now->read_only = false;
    }
    if (group->rule[RULE_RO])
        now->read_only = true;
    if (group->rule[RULE_RO_FORCED] && !now->below_writable)
        now->read_only_forced = true;
}

static void apply_hiding(struct standing *now, const struct group *group)
{
    now->hidden_by &= ~group->tiers[RULE_WRITE];
    now->hidden_by |= group->tiers[RULE_HIDE];
    now->hidden_by &= ~group->tiers[RULE_READ];
    if (group->rule[RULE_HIDE_FORCED])
        now->hidden_forced = true;
}

/* Where the host's files are hidden, the layer is a closed one, and they stay so. */
static bool starts_layer(const struct standing *now, const struct group *group)
{
    return group->rule[RULE_LAYER] && !now->granted && !now->read_only_forced &&
           !now->hidden_forced && !group->rule[RULE_RO];
}

static void apply_layer(struct standing *now, const struct group *group)
{
    if (starts_layer(now, group)) {
        now->layered = true;
        now->read_only = false;
    }
    now->layered &= !group->rule[RULE_UNLAYER] && view_of(now) == VIEW_LAYER;
}

static struct standing apply(struct standing now, const struct group *group)
{
    const struct rule *own = group->rule[RULE_OWN];

    now.path = group->path;
    apply_own(&now, group);
    apply_writing(&now, group);
    apply_hiding(&now, group);
    apply_layer(&now, group);
    now.below_write |= view_of(&now) == VIEW_WRITE;
    now.below_writable |= now.below_write || (own && own->own == STEP_SCRATCH);
    return now;
}

static void push_step(struct sweep *sweep, struct step step)
{
    struct plan *plan = sweep->plan;

    if (plan->steps.count)
        step.parent = (size_t)(plan_step_at(plan, step.path) - plan->steps.items);
    VEC_PUSH(sweep->arena, &plan->steps, step);
}

/* A step is only as firm as the folders that lead to it: in a private one, the first is read-only.
 */
static void add_step(struct sweep *sweep, struct step step)
{
    const struct step *above =
        sweep->plan->steps.count ? plan_step_at(sweep->plan, step.path) : NULL;
    const char *next =
        above && (above->kind == STEP_SCRATCH || (above->kind == STEP_LAYER && above->closed))
            ? path_toward(sweep->arena, above->path, step.path)
            : step.path;

    if (strcmp(next, step.path) != 0)
        push_step(sweep, (struct step){.kind = STEP_FOLDER, .path = next, .reason = step.reason});
    push_step(sweep, step);
}

/* The rule to name for a view: the strongest of those that can have brought it about. */
static const struct rule *deciding_rule(const struct group *group, enum view view)
{
    static const enum rule_kind strongest_first[] = {RULE_HIDE_FORCED, RULE_HIDE,  RULE_RO_FORCED,
                                                     RULE_RO,          RULE_WRITE, RULE_WORK,
                                                     RULE_READ,        RULE_SHOW,  RULE_OWN};

    for (size_t i = 0; i < COUNT_OF(strongest_first); i++) {
        enum rule_kind kind = strongest_first[i];
        bool explains = view == VIEW_HIDDEN ||
                        (!rule_hides(kind) && (view == VIEW_READ || kind != RULE_RO_FORCED));
        if (explains && group->rule[kind])
            return group->rule[kind];
    }
    return NULL;
}

/* Where nothing of the host's shows, a link to a grant does, if the grant lifts all that hides it.
 */
static bool shows_link(const struct group *group, const struct standing *here)
{
    uint64_t hidden_by = here->hidden_by;

    if (here->is_own || here->hidden_forced)
        hidden_by |= tier_bit(TIER_COMMON);
    return !(hidden_by & ~group->tiers[RULE_LINK]);
}

static void add_steps_for(struct sweep *sweep, const struct group *group,
                          const struct standing *above, const struct standing *here)
{
    const struct rule *const *has = group->rule;
    enum view before = view_of(above);
    enum view view = view_of(here);
    const struct rule *rule = deciding_rule(group, view);
    bool changes = view != before || !sweep->plan->steps.count;
    struct step step = {.path = group->path, .reason = rule ? rule->reason : "built in"};

    bool is_layer = starts_layer(here, group) && (changes || view != VIEW_LAYER);

    /* What a grant shows below the sandbox's /tmp, such as a home, is as read-only as the rest. */
    bool can_shadow = !above->below_writable || (!above->below_write && before != VIEW_OWN);

    /* A secret gets a shadow directory, which is what an absent layer needs for its mount point. */
    if ((can_shadow && ((view == VIEW_HIDDEN && changes) || has[RULE_SECRET_LINK])) ||
        (is_layer && view == VIEW_LAYER && has[RULE_LAYER]->absent))
        VEC_PUSH(sweep->arena, &sweep->plan->secrets, group->path);

    if (is_layer) {
        step.kind = STEP_LAYER;
        step.reason = has[RULE_LAYER]->reason;
        step.text = has[RULE_LAYER]->text;
        step.closed = view != VIEW_LAYER;
    } else if (view == VIEW_OWN && has[RULE_OWN]) {
        step.kind = has[RULE_OWN]->own;
        step.text = has[RULE_OWN]->text;
    } else if (view == VIEW_HIDDEN && (changes || (has[RULE_BLANK] && !has[RULE_COPY]))) {
        if (rule && rule->absent && can_shadow)
            return;
        step.kind = has[RULE_BLANK] ? STEP_BLANK : STEP_HIDE;
        step.closed = has[RULE_CLOSE] != NULL;
        if (!changes)
            step.reason = plan_step_at(sweep->plan, step.path)->reason;
    } else if (view == VIEW_OWN || view == VIEW_HIDDEN) {
        if (!shows_link(group, here))
            return;
        step.kind = STEP_LINK;
        step.text = has[RULE_LINK]->text;
    } else if (has[RULE_COPY]) {
        step.kind = has[RULE_BLANK] ? STEP_BLANK : STEP_COPY;
        step.text = has[RULE_COPY]->text;
    } else if (changes) {
        step.kind = view == VIEW_WRITE ? STEP_WRITE : STEP_READ;
        step.text = view == VIEW_READ && has[RULE_READ] ? has[RULE_READ]->text : NULL;
    } else {
        return;
    }
    add_step(sweep, step);
}

static int by_path(const void *left, const void *right)
{
    return path_compare(((const struct rule *)left)->path, ((const struct rule *)right)->path);
}

/* Takes in the rules for group->path from `next` on. Returns where the next path starts. */
static size_t gather(struct group *group, const rule_list *rules, size_t next)
{
    for (; next < rules->count && !strcmp(rules->items[next].path, group->path); next++) {
        const struct rule *rule = &rules->items[next];
        group->rule[rule->kind] = rule;
        group->tiers[rule->kind] |= rule->kind == RULE_HIDE ? tier_bit(rule->tier) : ~rule->spared;
    }
    return next;
}

void rules_to_steps(struct plan *plan, struct arena *arena, rule_list *rules)
{
    struct sweep sweep = {plan, arena};
    VEC(struct standing) stack = {0};
    struct group group = {.path = "/"};

    if (rules->count)
        qsort(rules->items, rules->count, sizeof(rules->items[0]), by_path);
    plan->steps.count = 0;
    plan->secrets.count = 0;
    VEC_PUSH(arena, &stack, (struct standing){.path = "/"});
    for (size_t next = 0;; group = (struct group){.path = rules->items[next].path}) {
        next = gather(&group, rules, next);
        while (!path_within(group.path, stack.items[stack.count - 1].path))
            stack.count--;
        struct standing above = stack.items[stack.count - 1];
        struct standing here = apply(above, &group);
        add_steps_for(&sweep, &group, &above, &here);
        VEC_PUSH(arena, &stack, here);
        if (next == rules->count)
            return;
    }
}
