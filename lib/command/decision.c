#include "lib/command/decision.h"

#include "lib/base/variables.h"
#include "lib/command/excluded.h"
#include "lib/command/outside.h"

/* The plan is made only once a program has to be found. */
struct search {
    struct arena *arena;
    const struct policy *policy;
    const struct caller *caller;
    struct error *err;
    const struct policy_sources *sources;
    bool failed;
    struct policy widest;
    struct plan plan;
    struct outside outside;
};

static bool prepare(struct search *search)
{
    struct caller caller = *search->caller;

    if (search->failed || search->outside.arena)
        return !search->failed;
    /* A command can bring a restriction along that the one before it did not have. */
    struct policy_sources sources = *search->sources;
    sources.widest = caller.dry_run = true;
    caller.command = NULL; /* what any command could write counts */
    search->failed =
        !policy_load(&search->widest, search->arena, &sources, search->err) ||
        !plan_build(&search->plan, search->arena, &search->widest, &caller, search->err);
    if (!search->failed)
        outside_prepare(&search->outside, search->arena, search->policy, &caller, &search->plan);
    return !search->failed;
}

static const char *find_program(void *context, const char *name)
{
    struct search *search = context;

    if (!search->sources)
        return name;
    return prepare(search) ? outside_find_program(&search->outside, name) : NULL;
}

static void try_exclusion(struct decision *decision, struct search *search, const char *home,
                          bool bare)
{
    struct exclusion found = excluded_match(search->arena, &search->policy->excluded_commands,
                                            search->caller->command, home, find_program, search);

    if (!found.rule)
        return;
    const char *rule = arena_printf(search->arena, "\"%.200s\" in excludedCommands (%s)",
                                    found.rule->text, found.rule->origin.source);
    if (found.text && bare) {
        decision->outside = rule;
        decision->text = found.text;
        return;
    }
    decision->hint =
        arena_printf(search->arena, "%s does not take this out of the sandbox: %s", rule,
                     found.obstacle ? found.obstacle : "the shell has further arguments");
}

static const char *forbids_leaving(const struct search *search, bool bare)
{
    const struct policy_switch *allowed = &search->policy->allow_unsandboxed;

    if (!allowed->on)
        return arena_printf(search->arena,
                            "--unsandboxed is off, as allowUnsandboxedCommands is false (%s)",
                            allowed->origin.source);
    return bare ? NULL : "--unsandboxed takes only -c COMMAND, so that an approver sees what runs";
}

bool decision_make(struct decision *decision, struct arena *arena, const struct policy *policy,
                   const struct caller *caller, struct command_wish wish, struct error *err)
{
    struct search search = {
        .arena = arena, .policy = policy, .caller = caller, .err = err, .sources = wish.sources};
    const char *home = outside_home(arena, policy, caller);
    const char *forbidden = wish.unsandboxed ? forbids_leaving(&search, wish.bare) : NULL;

    *decision = (struct decision){.ruling = {RULING_DENY, forbidden}};
    if (forbidden)
        return true;
    if (wish.unsandboxed && prepare(&search)) {
        decision->outside = "--unsandboxed";
        decision->text = caller->command;
    } else if (caller->command && policy->excluded_commands.count && policy->enabled.on) {
        try_exclusion(decision, &search, home, wish.bare);
    }
    decision->environment = search.outside.environment;
    decision->ruling = rules_judge(arena, policy,
                                   &(struct command_case){.text = caller->command,
                                                          .folder = caller->folder,
                                                          .workspace = caller->workspace,
                                                          .home = home,
                                                          .variables = &caller->environment,
                                                          .outside = decision->outside != NULL});
    if (wish.unsandboxed && decision->ruling.kind == RULING_RUN)
        decision->ruling = (struct ruling){RULING_ASK, "--unsandboxed leaves the sandbox"};
    return !search.failed;
}
