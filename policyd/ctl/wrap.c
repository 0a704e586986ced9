/* sbxctl wrap: starts a harness outside the sandbox, so that its commands run inside. */
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "policyd/ctl/command.h"
#include "policyd/ctl/enroll/installation.h"
#include "policyd/ctl/situation.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CODEX_PACKAGE "@openai/codex"

enum {
    EXIT_NOT_FOUND = 127
};

/*
 * Codex takes its shell from passwd, and lets the model name another. So its server for commands
 * and edits goes inside as a whole, which only this file can ask for.
 */
static const char *codex_environments(struct arena *arena, const char *sbxsh)
{
    return arena_printf(arena,
                        "# From sbxctl wrap: Codex runs commands and edits files inside sbxsh.\n"
                        "default = \"sbxsh\"\n"
                        "include_local = false\n"
                        "\n"
                        "[[environments]]\n"
                        "id = \"sbxsh\"\n"
                        "program = '''%s'''\n"
                        "args = [\"-c\", \"exec codex exec-server --listen stdio\"]\n",
                        sbxsh);
}

static bool has_word(char **words, const char *start)
{
    while (*words && strncmp(*words, start, strlen(start)) != 0)
        words++;
    return *words != NULL;
}

static bool prepare_codex(struct arena *arena, const char *prefix, char **harness,
                          struct error *err)
{
    const char *home = getenv("CODEX_HOME");

    if (strcmp(basename(harness[0]), "codex") != 0 && !has_word(harness, CODEX_PACKAGE))
        return true;
    if (has_word(harness, "--ignore-user-config"))
        return error_set(err, "with --ignore-user-config, Codex would run commands outside");
    if (home && !home[0])
        home = NULL;
    if (!home && !getenv("HOME"))
        return error_set(err, "cannot find Codex's settings; set HOME or CODEX_HOME");
    home = home ? home : arena_printf(arena, "%s/.codex", getenv("HOME"));
    const char *path = arena_printf(arena, "%s/environments.toml", home);
    const char *wanted = codex_environments(arena, path_join(arena, prefix, "bin/sbxsh"));
    const char *text = io_read_file(arena, AT_FDCWD, path, strlen(wanted), NULL);
    if (text && !strcmp(text, wanted))
        return true;
    if (text || errno != ENOENT)
        return error_set(
            err,
            "%s is not the one that sends Codex's commands to this sbxsh; move it away, or "
            "set CODEX_HOME to another folder",
            path);
    mkdir(home, 0700);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0 || !io_write_all(file, wanted, strlen(wanted)))
        return error_set(err, "cannot write %s: %m", path);
    log_line("wrote %s: until you remove it, Codex runs its commands in sbxsh", path);
    return true;
}

static bool set_variables(struct arena *arena, const char *prefix, const char *workspace,
                          struct error *err)
{
    const char *search = getenv("PATH");
    const char *bin = path_join(arena, prefix, "bin");
    const char *alias = path_join(arena, prefix, "libexec/sbxsh/bash");
    const char *variables[][2] = {
        {"SBXSH_WORKSPACE", workspace},
        {"SHELL", alias},
        {"CLAUDE_CODE_SHELL", alias},
        /* For hooks and MCP servers, which Claude Code starts without its shell. */
        {"CLAUDE_CODE_SHELL_PREFIX", path_join(arena, bin, "sbxsh")},
        {"PATH", arena_printf(arena, "%s:%s:%s", path_parent(arena, alias),
                              search && search[0] ? search : _PATH_DEFPATH, bin)},
    };

    if (access(alias, X_OK) < 0)
        return error_set(err, "cannot run %s: %m; install sbxsh again", alias);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (setenv(variables[i][0], variables[i][1], true) < 0)
            return error_set(err, "cannot set %s: %m", variables[i][0]);
    return true;
}

/* A fault in the policy is told now, and not to the model at its first command. */
static bool prepare(struct situation *situation, struct arena *arena, char **harness,
                    struct error *err)
{
    if (!situation_load(situation, arena, err) || !situation_plan(situation, arena, err))
        return false;
    if (situation->inside)
        return true;
    const char *asked = situation->sources.workspace;
    const char *workspace = situation->plan.workspace;
    if (!workspace)
        workspace = path_join(arena, situation->sources.folder, asked ? asked : "");
    const char *prefix = installation_prefix(arena, err);
    return prefix && set_variables(arena, prefix, workspace, err) &&
           prepare_codex(arena, prefix, harness, err);
}

static int run_wrap(struct arena *arena, char **arguments)
{
    struct situation situation = {0};
    struct error err;

    if (arguments[0] && !strcmp(arguments[0], "--workspace") && arguments[1]) {
        situation.sources.workspace = arguments[1];
        arguments += 2;
    }
    if (!arguments[0] || strcmp(*arguments++, "--") != 0 || !arguments[0])
        return EXIT_USAGE;
    if (!prepare(&situation, arena, arguments, &err))
        return error_report(&err);
    execvp(arguments[0], arguments);
    log_line("cannot run %s: %m", arguments[0]);
    return EXIT_NOT_FOUND;
}

CTL_COMMAND(wrap, "[--workspace DIR] -- HARNESS...", "start a harness whose commands run in sbxsh",
            run_wrap);
