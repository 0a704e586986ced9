#include "lib/plan/plan.h"

#include "lib/base/doubt.h"
#include "lib/base/path.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <string.h>

static void add_home(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!path || path[0] != '/' || !builder_resolve(builder, &found, path))
        return;
    builder_first_time(builder, &builder->homes,
                       found.state == RESOLVED_PRESENT ? found.path : path);
}

/* The account's home keeps its protection where HOME points elsewhere. */
static void find_homes(struct builder *builder)
{
    if (!account_find(&builder->account, builder->arena, "passwd", builder->caller->uid))
        builder_fail(builder, "cannot ask /usr/bin/getent for this account's home: %m");
    add_home(builder, builder->policy->home);
    add_home(builder, builder_variable(builder, "HOME"));
    add_home(builder, account_field(builder->arena, builder->account.line, PASSWD_HOME));
}

static void plan_files(struct builder *builder)
{
    default_deny_apply(builder);
    workspace_choose(builder);
    if (builder->failed)
        return;
    builder->plan->anchor = builder->anchor;
    git_grant(builder);
    entries_grant(builder);
    entries_grant_sockets(builder);
    default_deny_show_essentials(builder);
    caches_grant(builder);
    grants_settle(builder);

    entries_deny(builder);
    startup_read(builder);
    masks_add(builder);
    credentials_hide_files(builder);
    protected_add(builder);
    rules_to_steps(builder->plan, builder->arena, &builder->rules);
    startup_cover(builder);
    mixed_files_clean(builder);
    git_covers_add(builder);
    default_deny_leave_folders(builder);
}

static void add_safe_directories(struct builder *builder)
{
    VEC_EACH (entry, &builder->policy->safe_directories) {
        const char *path = entries_locate(builder, entry->text, &entry->origin);
        const char *real = resolve_folder(builder->arena, path);
        VEC_PUSH(builder->arena, &builder->git_settings, "safe.directory");
        VEC_PUSH(builder->arena, &builder->git_settings,
                 !strcmp(entry->text, "*") ? "*"
                 : real                    ? real
                                           : path);
    }
}

static void keep_explanations(struct builder *builder)
{
    builder->plan->workspace = builder->workspace;
    VEC_EACH (rule, &builder->rules) {
        bool hides = rule->kind == RULE_HIDE || rule->kind == RULE_HIDE_FORCED;
        if (hides || rule->kind == RULE_RO_FORCED || rule->kind == RULE_RO)
            VEC_PUSH(
                builder->arena, &builder->plan->restrictions,
                (struct restriction){rule->path, rule->reason, hides, rule->kind == RULE_HIDE});
    }
}

static bool check_folder(const struct plan *plan, struct error *err)
{
    const struct step *step = plan_step_at(plan, plan->folder);

    if (step->kind == STEP_HIDE)
        return error_refuse(err,
                            "the current folder, %s, is hidden: %s; start elsewhere, or add it to "
                            "filesystem.allowRead",
                            plan->folder, step->reason);
    return true;
}

bool plan_build(struct plan *plan, struct arena *arena, const struct policy *policy,
                const struct caller *caller, struct error *err)
{
    struct builder builder = {
        .plan = plan, .arena = arena, .policy = policy, .caller = caller, .err = err};

    *plan = (struct plan){.folder = caller->folder,
                          .anchor = caller->workspace
                                        ? path_join(arena, caller->folder, caller->workspace)
                                        : caller->folder};
    builder.anchor = caller->folder;
    doubt_take();
    find_homes(&builder);
    system_add(&builder);
    devices_add(&builder);
    names_add(&builder);
    if (policy->filesystem_disabled.on) {
        builder_add(
            &builder,
            (struct rule){.kind = RULE_WRITE, .path = "/", .reason = "filesystem.disabled"});
        VEC_PUSH(arena, &plan->writable, "/");
        entries_grant_sockets(&builder);
        grants_settle(&builder);
        startup_read(&builder);
        masks_add(&builder);
        rules_to_steps(plan, arena, &builder.rules);
        startup_cover(&builder);
    } else {
        plan_files(&builder);
    }
    arena_free(&builder.listings.arena);
    if (builder.failed)
        return false;
    if (plan->spool && plan_step_at(plan, plan->spool)->kind != STEP_SCRATCH)
        plan->spool = NULL;
    cleaned_cover(&builder);
    masks_size_store(&builder);
    add_safe_directories(&builder);
    environment_build(&builder);
    network_plan_ports(&builder);
    keep_explanations(&builder);
    system_fill_snapshot(&builder);
    const char *unseen = doubt_take();
    if (unseen)
        builder_fail(&builder,
                     "cannot read %s, and so cannot tell what to protect: %m; try again, "
                     "or end the process that holds a lease on it",
                     unseen);
    return !builder.failed && check_folder(plan, err);
}
