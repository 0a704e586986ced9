/* sbxctl check: whether files are usable, and what in them will not act as written. */
#include "ctl/command.h"
#include "ctl/context.h"
#include "ctl/explain/output.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/credentials/extract.h"
#include "lib/policy/check_file.h"
#include "lib/policy/describe.h"
#include "lib/policy/merge/lint.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct findings {
    struct arena *arena;
    void *told; /* for tsearch: the lines so far */
    size_t count;
};

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void keep_text(void *text)
{
    (void)text; /* it is the arena's */
}

static void warn(struct findings *findings, const char *line)
{
    if (tfind(line, &findings->told, by_text))
        return;
    tsearch(line, &findings->told, by_text);
    findings->count++;
    output_line("warning: %s", line);
}

static void warn_of_patterns(struct findings *findings, const policy_masks *masks)
{
    VEC_EACH (mask, masks) {
        const char *problem = NULL;
        if (mask->extract)
            pcre2_code_free(extract_compile(findings->arena, mask->extract, true, &problem));
        if (problem)
            warn(findings, arena_printf(findings->arena, "%s: %s will be denied, not masked: %s",
                                        mask->origin.source, mask->target, problem));
    }
}

static void warn_of_policy(struct findings *findings, const struct policy *policy)
{
    policy_remarks advice = policy_advise(findings->arena, policy);

    VEC_EACH (remark, &policy->remarks)
        warn(findings, describe_remark(findings->arena, remark));
    VEC_EACH (remark, &advice)
        warn(findings, describe_remark(findings->arena, remark));
    warn_of_patterns(findings, &policy->masked_variables);
    warn_of_patterns(findings, &policy->masked_files);
}

static bool conclude(struct findings *findings, const char *what, const struct error *err)
{
    tdestroy(findings->told, keep_text);
    if (err)
        log_line("%s", err->text);
    else if (findings->count)
        output_line("%s: usable, with %zu warning%s", what, findings->count,
                    findings->count == 1 ? "" : "s");
    else
        output_line("%s: usable", what);
    return !err;
}

static bool check_file(struct arena *arena, const struct policy_sources *sources, const char *name)
{
    struct findings findings = {.arena = arena};
    policy_variants variants = {0};
    struct error err;

    while (!strncmp(name, "./", 2))
        name += 2;
    bool usable = policy_load_alone(&variants, arena, path_join(arena, sources->folder, name),
                                    &sources->environment, &err);
    VEC_EACH (policy, &variants)
        warn_of_policy(&findings, policy);
    return conclude(&findings, name, usable ? NULL : &err);
}

static bool check_all(struct arena *arena, struct context *context)
{
    struct findings findings = {.arena = arena};
    struct error err;

    if (!context_load(context, arena, &err))
        return conclude(&findings, NULL, &err);
    warn_of_policy(&findings, &context->policy);
    bool usable = context_plan(context, arena, &err);
    VEC_EACH (line, &context->plan.notices)
        warn(&findings, *line);
    VEC_EACH (hint, &context->plan.hints)
        warn(&findings, hint->text);
    return conclude(&findings, "the policy here", usable ? NULL : &err);
}

static int run(struct arena *arena, char **arguments)
{
    struct context context = {0};
    string_list names = {0};
    struct error err;
    bool usable = true;

    if (!context_parse(&context, &names, arena, arguments) || context.command ||
        (names.count && context.has_flags))
        return EXIT_USAGE;
    VEC_EACH (name, &names)
        if (**name == '-' || !**name)
            return EXIT_USAGE;
    if (!names.count)
        return check_all(arena, &context) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!context_locate(&context, arena, &err))
        return error_report(&err);
    VEC_EACH (name, &names)
        usable &= check_file(arena, &context.sources, *name);
    return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}

CTL_COMMAND(check, "[FILE... | OPTION...]",
            "Validates each file, or all that applies here; exits 0 if usable, 1 if not.", run);
