/* sbxctl check: whether files are usable, and what in them will not act as written. */
#include "ctl/command.h"
#include "ctl/context.h"
#include "ctl/display.h"
#include "ctl/explain/lint.h"
#include "ctl/explain/output.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"

#include <stdlib.h>
#include <string.h>

struct checking {
    struct arena *arena;
    struct context context;
    bool strict;
};

static struct lint start(const struct checking *checking)
{
    return (struct lint){.arena = checking->arena,
                         .assumed_user = checking->context.user,
                         .assumed_groups = checking->context.groups};
}

/* `err` is NULL if all could be read. Returns whether it passes. */
static bool finish(const struct checking *checking, const struct lint *lint, const char *what,
                   const struct error *err)
{
    size_t count = lint->warnings.count;
    const char *warnings = arena_printf(lint->arena, "%zu warning%s", count, count == 1 ? "" : "s");

    VEC_EACH (warning, &lint->warnings) {
        printf("%s ", display_paint(lint->arena, stdout, COLOUR_YELLOW, "warning:"));
        display_wrapped(stdout, strlen("warning: "), text_escape(lint->arena, *warning));
    }
    if (err)
        log_line("%s", err->text);
    else if (!count)
        output_line("%s: usable", what);
    else if (checking->strict)
        output_line("%s: fails --strict, with %s", what, warnings);
    else
        output_line("%s: usable, with %s", what, warnings);
    return !err && !(checking->strict && count);
}

static bool check_file(const struct checking *checking, const char *name)
{
    const struct policy_sources *sources = &checking->context.sources;
    struct lint lint = start(checking);
    policy_variants variants = {0};
    account_rule_list entries = {0};
    struct error err;

    lint.lone_file = true;
    while (!strncmp(name, "./", 2))
        name += 2;
    bool usable = policy_load_alone(&variants, &entries, lint.arena,
                                    path_join(lint.arena, sources->folder, name),
                                    &sources->environment, &err);
    VEC_EACH (policy, &variants)
        lint_policy(&lint, policy);
    lint_entries(&lint, &entries);
    return finish(checking, &lint, name, usable ? NULL : &err);
}

static bool check_managed(struct checking *checking)
{
    struct context *context = &checking->context;
    struct lint lint = start(checking);
    struct error err;

    bool usable = context_read_managed(context, lint.arena, &err) &&
                  lint_managed(&lint, context->sources.managed, context->sources.managed_folder,
                               context->user ? &context->sources.account : NULL, &err);
    const char *what = context->draft ?: "the managed policy";
    if (context->user)
        what = arena_printf(lint.arena, "%s, for %s", what, context->user);
    return finish(checking, &lint, what, usable ? NULL : &err);
}

static bool lint_here(struct lint *lint, struct context *context, struct error *err)
{
    const policy_documents *documents = context->sources.managed;
    policy_documents from_disk;

    lint_policy(lint, &context->policy);
    if (!context->inside &&
        !((documents || policy_read_managed(&from_disk, lint->arena, POLICY_FOLDER, false, err)) &&
          lint_managed(lint, documents ?: &from_disk, POLICY_FOLDER, NULL, err)))
        return false;
    bool planned = context_plan(context, lint->arena, err);
    VEC_EACH (line, &context->plan.notices)
        lint_warn(lint, *line);
    VEC_EACH (hint, &context->plan.hints)
        lint_warn(lint, hint->text);
    return planned;
}

static bool check_here(struct checking *checking)
{
    struct lint lint = start(checking);
    struct error err;
    bool usable = context_read_policy(&checking->context, lint.arena, &err) &&
                  lint_here(&lint, &checking->context, &err);

    return finish(checking, &lint, "the policy here", usable ? NULL : &err);
}

static int run(struct arena *arena, char **arguments)
{
    struct checking checking = {.arena = arena};
    struct context *context = &checking.context;
    string_list words = {0};
    string_list names = {0};
    struct error err;
    bool passes = true;

    if (!context_parse_trial(context, &words, arena, arguments) || context->command)
        return EXIT_USAGE;
    VEC_EACH (word, &words)
        if (!strcmp(*word, "--strict"))
            checking.strict = true;
        else if (**word == '-' || !**word || context->has_flags || context->draft)
            return EXIT_USAGE;
        else
            VEC_PUSH(arena, &names, *word);
    if (!names.count)
        passes = context_is_trial(context) || context_is_admins(context, arena)
                     ? check_managed(&checking)
                     : check_here(&checking);
    else if (!context_locate(context, arena, &err))
        return error_report(&err);
    VEC_EACH (name, &names)
        passes &= check_file(&checking, *name);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

CTL_COMMAND(check,
            "[--strict] [--user USER] [--group GROUP]... [--policy DIR]\n"
            "[--strict] FILE... | OPTION...",
            "validate policy, and name what has no effect", run);
