/* sbxctl policy: what would apply to a command here, and where each part comes from. */
#include "ctl/command.h"
#include "ctl/context.h"
#include "ctl/display.h"
#include "ctl/explain/diff.h"
#include "ctl/explain/output.h"
#include "ctl/explain/rows.h"
#include "lib/command/decision.h"
#include "lib/plan/verdict.h"
#include "lib/policy/describe.h"
#include "lib/policy/schema/field.h"

#include <stdlib.h>
#include <string.h>

struct listing {
    struct arena *arena;
    bool json;
    const char *heading; /* to print before the next line, if there is one */
};

static void add_line(struct listing *listing, const char *line)
{
    if (listing->heading)
        printf("%s:\n", display_paint(listing->arena, stdout, COLOUR_BOLD, listing->heading));
    listing->heading = NULL;
    output_line("  %s", line);
}

static void list_sources(struct listing *listing, const struct context *context)
{
    const struct policy *policy = &context->policy;
    const char *mode = policy->enrolled ? "managed" : "standalone";

    if (listing->json)
        row_print_context(listing->arena, mode, context->inside, context->plan.workspace);
    else
        output_line("Mode: %s%s; workspace: %s", mode, context->inside ? ", inside a sandbox" : "",
                    context->plan.workspace ? context->plan.workspace : "none");
    listing->heading = "Files read";
    VEC_EACH (file, &policy->files)
        if (listing->json)
            row_print_file(listing->arena, *file);
        else
            add_line(listing, *file);
}

static void list_setting(struct listing *listing, const struct setting *setting)
{
    const struct key *key = setting->key;

    if (key->shape == SHAPE_TEXT && !setting->text)
        return;
    if (listing->json)
        row_print_setting(listing->arena, setting);
    else if (setting->origin.scope != SCOPE_DEFAULT || key_is_list(key) ||
             key->setter == WIDENED_BY_MANAGED ||
             key->field == offsetof(struct policy, user_settings))
        add_line(listing,
                 arena_printf(listing->arena, "%s  (%s)%s", output_setting(listing->arena, setting),
                              setting->origin.source,
                              key->support == KEY_ENFORCED ? "" : ", not enforced"));
}

static void list_settings(struct listing *listing, const struct policy *policy)
{
    const struct key *key;

    listing->heading = "Settings (the rest have their defaults)";
    for (size_t i = 0; (key = key_at(i)); i++)
        for (size_t index = 0; key->stored && index < field_count(policy, key); index++) {
            struct setting setting = field_at(policy, key, index);
            list_setting(listing, &setting);
        }
}

/* NULL for a step that is only a means to another, or the same in every sandbox. */
static const char *access_of(const struct plan *plan, const struct step *step)
{
    switch (step->kind) {
    case STEP_WRITE:
        return "writable";
    case STEP_READ:
    case STEP_COPY:
        return step->kind == STEP_READ || plan->steps.items[step->parent].kind != STEP_READ
                   ? "read-only"
                   : NULL;
    case STEP_HIDE:
    case STEP_BLANK:
        return step->cleaned ? "read-only" : plan_step_hides(plan, step) ? "hidden" : NULL;
    case STEP_FOLDER:
        return plan->steps.items[step->parent].kind == STEP_SCRATCH ? NULL : "emptied";
    case STEP_LAYER:
        return step->closed ? "private" : "layered";
    case STEP_HOME:
    case STEP_SCRATCH:
        return "private";
    default:
        return NULL;
    }
}

static void list_paths(struct listing *listing, const struct plan *plan)
{
    listing->heading = "Paths (each holds for all below it, down to the next)";
    VEC_EACH (step, &plan->steps) {
        const char *access = access_of(plan, step);
        if (access && listing->json)
            row_print_path(listing->arena, step->path, access, step->reason);
        else if (access)
            add_line(listing,
                     arena_printf(listing->arena, "%-9s %s: %s", access, step->path, step->reason));
    }
}

static void list_note(struct listing *listing, const char *note)
{
    if (listing->json)
        row_print_note(listing->arena, note);
    else
        add_line(listing, note);
}

static void list_remarks(struct listing *listing, const struct context *context)
{
    listing->heading = "Not applied as written";
    VEC_EACH (remark, &context->policy.remarks)
        if (listing->json)
            row_print_remark(listing->arena, remark);
        else
            add_line(listing, describe_remark(listing->arena, remark));
    VEC_EACH (notice, &context->plan.notices)
        list_note(listing, *notice);
    VEC_EACH (hint, &context->plan.hints)
        list_note(listing, hint->text);
}

static const char *describe_decision(struct arena *arena, const struct policy *policy,
                                     const struct decision *decision)
{
    const char *place = policy->enabled.on ? "runs in the sandbox" : "runs with no sandbox";

    if (decision->ruling.kind == RULING_DENY)
        return arena_printf(arena, "is refused: %s", decision->ruling.reason);
    if (decision->outside)
        place = arena_printf(arena, "runs outside the sandbox, by %s, as: %s", decision->outside,
                             decision->text);
    if (decision->hint)
        place = arena_printf(arena, "%s; %s", place, decision->hint);
    return decision->ruling.kind == RULING_RUN
               ? place
               : arena_printf(arena, "needs an approval, as %s; then it %s",
                              decision->ruling.reason, place);
}

static bool list_command(struct listing *listing, struct context *context, struct error *err)
{
    static const char *const verdicts[] = {
        [RULING_RUN] = "run", [RULING_ASK] = "ask", [RULING_DENY] = "deny"};
    struct arena *arena = listing->arena;
    struct decision decision = {0};

    if (context->inside) {
        if (!context_locate(context, arena, err))
            return false;
        context->caller = (struct caller){.folder = context->sources.folder,
                                          .workspace = context->plan.workspace,
                                          .command = context->command,
                                          .environment = context->sources.environment};
    }
    struct command_wish wish = {
        .sources = context->inside || context->user ? NULL : &context->sources, .bare = true};
    if (!decision_make(&decision, arena, &context->policy, &context->caller, wish, err))
        return false;
    const char *text = describe_decision(arena, &context->policy, &decision);
    if (listing->json)
        row_print_command(arena, verdicts[decision.ruling.kind],
                          decision.outside && decision.ruling.kind != RULING_DENY, text);
    else
        output_line("The command %s", text);
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    struct listing listing = {.arena = arena};
    struct context context = {0};
    string_list words = {0};
    struct error err;

    if (!context_parse_trial(&context, &words, arena, arguments))
        return EXIT_USAGE;
    VEC_EACH (word, &words)
        if (strcmp(*word, "--json") != 0 && strcmp(*word, "--diff") != 0)
            return EXIT_USAGE;
    listing.json = string_list_has(&words, "--json");
    if (string_list_has(&words, "--diff")) {
        if (!context.draft || context.command || context.has_flags)
            return EXIT_USAGE;
        return diff_print(&context, arena, listing.json, &err) ? EXIT_SUCCESS : error_report(&err);
    }
    if (!context_read_policy(&context, arena, &err))
        return error_report(&err);
    /* The settings help to find out why there is no plan. */
    bool planned = context_plan(&context, arena, &err);
    list_sources(&listing, &context);
    list_settings(&listing, &context.policy);
    if (planned)
        list_paths(&listing, &context.plan);
    list_remarks(&listing, &context);
    return planned && (!context.command || list_command(&listing, &context, &err))
               ? EXIT_SUCCESS
               : error_report(&err);
}

CTL_COMMAND(policy,
            "[--json] [--user USER] [--group GROUP]... [--policy DIR] [OPTION...] [-- COMMAND]\n"
            "--diff --policy DIR [--json] [--user USER]",
            "show what would apply, each rule with its source", run);
