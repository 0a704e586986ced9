/*
 * The order of planning, which only this file knows. Each stage reads what those before it have
 * left in the builder:
 *
 *  1. the account      who calls, and where the homes are
 *  2. grants           what commands may reach; closed by grants_settle
 *  3. denials, masks   what policy takes away, and the real values for the proxy
 *  4. built-in lists   credentials and protected names
 *  5. covers           files that show as changed copies; each kind sees the steps so far
 *  6. the rest         variables, ports and explanations, from the final steps
 */
#include "lib/plan/planner.h"

#include "lib/base/path.h"
#include "lib/plan/basis.h"
#include "lib/plan/caches.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/masks.h"
#include "lib/plan/name_rules.h"
#include "lib/plan/parts.h"
#include "lib/plan/private_home.h"
#include "lib/plan/ssh_keys.h"
#include "lib/plan/stores.h"

#include <errno.h>
#include <string.h>

enum stage {
    STAGE_ACCOUNT,
    STAGE_LOGINS,
    STAGE_MASKS,
};

struct planner {
    struct builder builder;
    struct caller caller;
    struct recorder own_recorder; /* for a caller that brings none */
    enum stage stage;
    size_t rules_in_steps; /* how many rules the plan's steps were made from */
};

struct planner *planner_start(struct plan *plan, struct arena *arena, const struct policy *policy,
                              const struct caller *caller, const struct plan *previous,
                              struct error *err)
{
    struct planner *planner = arena_alloc(arena, sizeof(*planner));
    struct plan_basis *basis =
        basis_start(arena, policy, caller, previous ? previous->basis : NULL);

    /* No part of planning sees what is to be run, beyond what the basis has taken from it. */
    planner->caller = *caller;
    planner->caller.command = planner->caller.script = NULL;
    *plan = (struct plan){.basis = basis,
                          .folder = caller->folder,
                          .anchor = caller->workspace
                                        ? path_join(arena, caller->folder, caller->workspace)
                                        : caller->folder};
    clock_gettime(CLOCK_REALTIME, &plan->began);
    planner->builder = (struct builder){.plan = plan,
                                        .arena = arena,
                                        .policy = policy,
                                        .caller = &planner->caller,
                                        .basis = basis,
                                        .recorder = caller->recorder ?: &planner->own_recorder,
                                        .err = err,
                                        .anchor = caller->folder};
    return planner;
}

static bool has_files(const struct builder *builder)
{
    return !builder->policy->filesystem_disabled.on;
}

static void choose_workspace(struct builder *builder)
{
    if (!has_files(builder))
        return;
    default_deny_apply(builder);
    workspace_choose(builder);
    if (!builder->failed)
        builder->plan->anchor = builder->plan->narrowed ? builder->workspace : builder->anchor;
}

static void add_grants(struct builder *builder)
{
    if (has_files(builder)) {
        git_grant(builder);
        entries_grant(builder);
        entries_grant_sockets(builder);
        default_deny_show_essentials(builder);
        caches_grant(builder);
    } else {
        builder_add(builder, (struct rule){
                                 .kind = RULE_WRITE, .path = "/", .reason = "filesystem.disabled"});
        VEC_PUSH(builder->arena, &builder->plan->writable, "/");
        entries_grant_sockets(builder);
    }
    ssh_keys_grant(builder);
    grants_settle(builder);
}

static void add_policy(struct builder *builder)
{
    system_add(builder);
    devices_add(builder);
    resolver_add(builder);
    choose_workspace(builder);
    if (builder->failed)
        return;
    add_grants(builder);
    history_hide(builder);
    if (has_files(builder))
        entries_deny(builder);
    startup_read(builder);
    masks_gather(builder);
}

/* A part that has met a question is run again once that has its answer. */
static struct plan_question *try_part(struct builder *builder, void (*part)(struct builder *))
{
    builder->open_question = NULL;
    if (!builder->failed)
        part(builder);
    return builder->failed ? NULL : builder->open_question;
}

struct plan_question *planner_question(struct planner *planner)
{
    struct builder *builder = &planner->builder;
    struct plan_question *question;

    if (planner->stage == STAGE_ACCOUNT) {
        if ((question = try_part(builder, account_identify)))
            return question;
        try_part(builder, add_policy);
        planner->stage = STAGE_LOGINS;
    }
    if (planner->stage == STAGE_LOGINS && (question = try_part(builder, masks_gather_logins)))
        return question;
    planner->stage = STAGE_MASKS;
    return NULL;
}

struct plan_question *planner_locate(struct planner *planner)
{
    return try_part(&planner->builder, account_identify)
               ?: try_part(&planner->builder, choose_workspace);
}

const mask_values *planner_secrets(struct planner *planner)
{
    return planner->builder.failed ? NULL : masks_wanted(&planner->builder);
}

static void update_steps(struct planner *planner)
{
    struct builder *builder = &planner->builder;

    if (planner->rules_in_steps != builder->rules.count)
        rules_to_steps(builder->plan, builder->arena, &builder->rules);
    planner->rules_in_steps = builder->rules.count;
}

/* Each may cover a file only where it still shows, and so needs the steps of all before it. */
static const struct {
    void (*add)(struct builder *builder);
    bool needs_files;
} covers[] = {
    {startup_cover, false},     {mixed_files_clean, true},
    {git_covers_add, true},     {default_deny_leave_folders, true},
    {cleaned_make_room, false}, {startup_copy_clean, true},
    {copies_hide, true},
};

static void add_steps(struct planner *planner, const mask_values *masked)
{
    struct builder *builder = &planner->builder;

    masks_apply(builder, masked);
    if (has_files(builder)) {
        private_home_choose(builder);
        caches_add_layers(builder);
        credentials_hide_files(builder);
        protected_add(builder);
        inner_repositories_find(builder);
    }
    update_steps(planner);
    for (size_t i = 0; i < COUNT_OF(covers); i++) {
        if (has_files(builder) || !covers[i].needs_files)
            covers[i].add(builder);
        update_steps(planner);
    }
}

static void keep_explanations(struct builder *builder)
{
    builder->plan->workspace = builder->workspace;
    VEC_EACH (rule, &builder->rules)
        if (rule_hides(rule->kind) || rule->kind == RULE_RO_FORCED || rule->kind == RULE_RO)
            VEC_PUSH(builder->arena, &builder->plan->restrictions,
                     (struct restriction){rule->path, rule->reason, rule_hides(rule->kind),
                                          rule->kind == RULE_HIDE});
}

static void complete(struct builder *builder)
{
    struct plan *plan = builder->plan;

    if (plan->spool && plan_step_at(plan, plan->spool)->kind != STEP_SCRATCH)
        plan->spool = NULL;
    cleaned_cover(builder);
    private_home_apply(builder);
    trust_set_forms(builder);
    environment_build(builder);
    network_plan_ports(builder);
    name_rules_finish(builder);
    keep_explanations(builder);
    system_fill_snapshot(builder);
    basis_finish(builder->basis, builder->arena, &plan->environment);
}

static void check_looks(struct builder *builder)
{
    errno = builder->recorder->failure;
    if (errno)
        builder_fail(builder,
                     "cannot read %s, and so cannot tell what to protect: %m; try again, "
                     "or end the process that holds a lease on it",
                     builder->recorder->failed_path);
}

static bool check_folder(const struct plan *plan, struct error *err)
{
    const struct step *step = plan_step_at(plan, plan->folder);

    if (step->kind == STEP_HIDE ||
        (step->kind == STEP_LAYER && step->closed && strcmp(step->path, plan->folder) != 0))
        return error_refuse(err,
                            "the current folder, %s, is hidden: %s; start elsewhere, or add it to "
                            "filesystem.allowRead",
                            plan->folder, step->reason);
    return true;
}

static void release(struct planner *planner)
{
    startup_free(&planner->builder);
    arena_free(&planner->builder.listings.arena);
    recorder_free(&planner->own_recorder);
}

bool planner_finish(struct planner *planner, const mask_values *masked)
{
    struct builder *builder = &planner->builder;

    if (planner->stage != STAGE_MASKS)
        builder_fail(builder, "the plan has an open question");
    if (!builder->failed)
        add_steps(planner, masked);
    if (!builder->failed)
        complete(builder);
    check_looks(builder);
    release(planner);
    return !builder->failed && check_folder(builder->plan, builder->err);
}

bool planner_abandon(struct planner *planner)
{
    release(planner);
    return !planner->builder.failed;
}
