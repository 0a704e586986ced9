#include "ctl/context.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/daemon/link.h"
#include "lib/plan/inside.h"
#include "lib/plan/snapshot.h"
#include "lib/policy/flags.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

bool context_parse(struct context *context, string_list *rest, struct arena *arena, char **words)
{
    struct error err;

    while (*words && strcmp(*words, "--") != 0) {
        char **before = words;
        if (!policy_take_flag(&context->sources, arena, &words, &err)) {
            log_line("%s", err.text);
            return false;
        }
        if (words == before)
            VEC_PUSH(arena, rest, *words++);
        else
            context->has_flags = true;
    }
    while (*words && *++words)
        context->command =
            context->command ? arena_printf(arena, "%s %s", context->command, *words) : *words;
    return true;
}

bool context_locate(struct context *context, struct arena *arena, struct error *err)
{
    string_list environment = {0};

    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(arena, &environment, *entry);
    return policy_locate(&context->sources, arena, environment, err);
}

bool context_load(struct context *context, struct arena *arena, struct error *err)
{
    struct policy_sources *sources = &context->sources;
    struct managed_link link;

    context->inside = inside_shell(arena) != NULL;
    if (context->inside && context->has_flags)
        log_line("already in a sandbox, whose policy stays as it is: options are not applied");
    if (context->inside)
        return snapshot_read(&context->policy, &context->plan, arena, err);

    sources->managed_folder = POLICY_FOLDER;
    if (!managed_connect(&link, sources, arena, err))
        return false;
    io_close(&link.socket);
    return context_locate(context, arena, err) &&
           policy_load(&context->policy, arena, sources, err);
}

bool context_plan(struct context *context, struct arena *arena, struct error *err)
{
    char self[PATH_MAX];

    if (context->inside)
        return true;
    ssize_t length = readlink("/proc/self/exe", self, sizeof(self));
    if (length <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    const char *bin = path_parent(arena, arena_strndup(arena, self, (size_t)length));
    context->caller =
        (struct caller){.uid = geteuid(),
                        .gid = getegid(),
                        .folder = context->sources.folder,
                        .workspace = context->sources.workspace,
                        .command = context->command,
                        .self = path_join(arena, bin, "sbxsh"),
                        .programs = path_join(arena, path_parent(arena, bin), "libexec/sbxsh"),
                        .environment = context->sources.environment,
                        .dry_run = true};
    return !context->policy.enabled.on ||
           plan_build(&context->plan, arena, &context->policy, &context->caller, err);
}
