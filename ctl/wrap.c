/* sbxctl wrap: starts a harness outside the sandbox, so that its commands run inside. */
#include "ctl/command.h"
#include "ctl/context.h"
#include "ctl/enroll/installation.h"
#include "ctl/wrap/launch.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/plan/harnesses.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_NOT_FOUND = 127
};

static const struct harness *const harnesses[] = {&harness_claude, &harness_codex,
                                                  &harness_copilot};

/* All are set for every command line, as a launcher may start any harness. */
static void list_variables(struct launch *launch, const char *alias, const char *workspace)
{
    const char *variables[][2] = {
        {"SBXSH_WORKSPACE", workspace},
        {"CLAUDE_CODE_SHELL", alias},
        /* For hooks and MCP servers, which Claude Code starts without its shell. */
        {"CLAUDE_CODE_SHELL_PREFIX", launch->sbxsh},
        /* Its background service keeps the environment of whoever started it, for all sessions. */
        {"CLAUDE_CODE_DISABLE_AGENT_VIEW", "1"},
        /* The switch for messages to its other sessions, which may not be confined. */
        {"CLAUDE_CODE_HARBOR_KITE", "0"},
        /* Its two ways to carry out a command with no bash. */
        {"CLAUDE_CODE_USE_POWERSHELL_TOOL", "0"},
        {"CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS", "1"},
        {CODEX_SERVER_VARIABLE, CODEX_NO_SERVER},
        {"COPILOT_BASH_PATH", alias},
        /* Copilot would take on the environment of a login shell, which is the sandbox's. */
        {"COPILOT_DISABLE_LOGIN_SHELL_ENV", "1"},
    };

    for (size_t i = 0; i < COUNT_OF(variables); i++)
        variables_set(&launch->variables, launch->arena, variables[i][0], variables[i][1]);
}

static bool set_variables(const struct launch *launch, const char *alias, struct error *err)
{
    struct arena *arena = launch->arena;
    const char *search = getenv("PATH");

    search = arena_printf(arena, "%s:%s:%s", path_parent(arena, alias),
                          search && search[0] ? search : _PATH_DEFPATH,
                          path_parent(arena, launch->sbxsh));
    /* Left over from another Claude Code, this would pass any harness's commands off as hooks. */
    bool done = unsetenv("CLAUDECODE") == 0 && setenv("SHELL", alias, true) == 0 &&
                setenv("PATH", search, true) == 0;
    VEC_EACH (entry, &launch->variables)
        done = done && putenv((char *)*entry) == 0;
    return done || error_set(err, "cannot set the harness's variables: %m");
}

/* A program that is one harness starts no other, whatever its prompt says. */
static bool prepare_step(struct launch *launch, const struct launch_step *step, struct error *err)
{
    struct mention mentions[COUNT_OF(harnesses)];
    const struct harness *only = NULL;

    if (step->passes_on || !step->words.count)
        return launch_check_launcher(launch, step, step->words.count, err);
    for (size_t i = 0; i < COUNT_OF(harnesses); i++) {
        mentions[i] = launch_find(launch, step, harnesses[i]);
        if (mentions[i].start && (!only || mentions[i].start == 1))
            only = harnesses[i];
    }
    for (size_t i = 0; i < COUNT_OF(harnesses); i++)
        if ((!only || only == harnesses[i]) &&
            !(launch_check(launch, harnesses[i], &mentions[i], err) &&
              harnesses[i]->prepare(launch, &mentions[i], err)))
            return false;
    return true;
}

/* A fault in the policy is told now, and not to the model at its first command. */
static bool prepare(struct context *context, struct launch *launch, struct error *err)
{
    struct arena *arena = launch->arena;

    if (!context_read_policy(context, arena, err) || !context_plan(context, arena, err))
        return false;
    if (context->inside)
        return true;
    const char *prefix = installation_prefix(arena, err);
    if (!prefix)
        return false;
    const char *alias = path_join(arena, prefix, "libexec/sbxsh/bash");
    if (access(alias, X_OK) < 0)
        return error_set(err, "cannot run %s: %m; install sbxsh again", alias);
    const char *asked = context->sources.workspace;
    const char *workspace = context->plan.workspace;
    if (!workspace)
        workspace = path_join(arena, context->sources.folder, asked ? asked : "");
    launch->sbxsh = path_join(arena, prefix, "bin/sbxsh");
    launch->folder = context->sources.folder;
    list_variables(launch, alias, workspace);
    if (!set_variables(launch, alias, err) || !launch_read(launch, err))
        return false;
    VEC_EACH (step, &launch->steps)
        if (!prepare_step(launch, step, err))
            return false;
    return true;
}

/* The file that execvp would run, or NULL. */
static const char *find_in_path(struct arena *arena, const char *name)
{
    char *rest = arena_strdup(arena, getenv("PATH") ?: _PATH_DEFPATH);

    if (strchr(name, '/'))
        return name;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = arena_printf(arena, "%s/%s", *folder ? folder : ".", name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

/* env would find our bash on PATH, and so put the launcher inside, and the harness with it. */
static void keep_launcher_outside(struct launch *launch)
{
    const char *path = find_in_path(launch->arena, launch->argv.items[0]);
    AUTO_CLOSE int fd =
        path && access(path, X_OK) == 0 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    string_list argv = {0};
    char start[64] = "";

    if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0 ||
        fnmatch("#!*([ \t])?(/usr)/bin/env+([ \t])bash*([ \t])\n*", start, FNM_EXTMATCH) != 0)
        return;
    VEC_PUSH(launch->arena, &argv, "/bin/bash");
    launch->argv.items[0] = path;
    VEC_EACH (word, &launch->argv)
        VEC_PUSH(launch->arena, &argv, *word);
    launch->argv = argv;
}

static int run_wrap(struct arena *arena, char **arguments)
{
    struct context context = {0};
    struct launch launch = {.arena = arena};
    struct error err;

    if (arguments[0] && !strcmp(arguments[0], "--workspace") && arguments[1]) {
        context.sources.workspace = arguments[1];
        arguments += 2;
    }
    if (!arguments[0] || strcmp(*arguments++, "--") != 0 || !arguments[0])
        return EXIT_USAGE;
    for (char **word = arguments; *word; word++)
        VEC_PUSH(arena, &launch.argv, *word);
    if (!prepare(&context, &launch, &err))
        return error_report(&err);
    keep_launcher_outside(&launch);
    VEC_PUSH(arena, &launch.argv, NULL);
    execvp(launch.argv.items[0], (char *const *)launch.argv.items);
    log_line("cannot run %s: %m", arguments[0]);
    return EXIT_NOT_FOUND;
}

CTL_COMMAND(wrap, "[--workspace DIR] -- HARNESS...", "start a harness whose commands run in sbxsh",
            run_wrap);
