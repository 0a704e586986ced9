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

bool situation_parse(struct situation *situation, string_list *rest, struct arena *arena,
                     char **words)
{
    struct error err;

    while (*words && strcmp(*words, "--") != 0) {
        char **before = words;
        if (!policy_take_flag(&situation->sources, arena, &words, &err)) {
            log_line("%s", err.text);
            return false;
        }
        if (words == before)
            VEC_PUSH(arena, rest, *words++);
        else
            situation->has_flags = true;
    }
    while (*words && *++words)
        situation->command =
            situation->command ? arena_printf(arena, "%s %s", situation->command, *words) : *words;
    return true;
}

bool situation_locate(struct situation *situation, struct arena *arena, struct error *err)
{
    string_list environment = {0};

    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(arena, &environment, *entry);
    return policy_locate(&situation->sources, arena, environment, err);
}

bool situation_load(struct situation *situation, struct arena *arena, struct error *err)
{
    struct policy_sources *sources = &situation->sources;
    struct managed_link link;

    situation->inside = inside_shell(arena) != NULL;
    if (situation->inside && situation->has_flags)
        log_line("already in a sandbox, whose policy stays as it is: options are not applied");
    if (situation->inside)
        return snapshot_read(&situation->policy, &situation->plan, arena, err);

    sources->managed_folder = POLICY_FOLDER;
    if (!managed_connect(&link, sources, arena, err))
        return false;
    io_close(&link.socket);
    return situation_locate(situation, arena, err) &&
           policy_load(&situation->policy, arena, sources, err);
}

bool situation_plan(struct situation *situation, struct arena *arena, struct error *err)
{
    char self[PATH_MAX];

    if (situation->inside)
        return true;
    ssize_t length = readlink("/proc/self/exe", self, sizeof(self));
    if (length <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    const char *bin = path_parent(arena, arena_strndup(arena, self, (size_t)length));
    situation->caller =
        (struct caller){.uid = geteuid(),
                        .gid = getegid(),
                        .folder = situation->sources.folder,
                        .workspace = situation->sources.workspace,
                        .command = situation->command,
                        .self = path_join(arena, bin, "sbxsh"),
                        .programs = path_join(arena, path_parent(arena, bin), "libexec/sbxsh"),
                        .environment = situation->sources.environment,
                        .dry_run = true};
    return !situation->policy.enabled.on ||
           plan_build(&situation->plan, arena, &situation->policy, &situation->caller, err);
}
