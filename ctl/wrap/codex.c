/*
 * Codex takes its shell from passwd, and lets the model name another. So its server for commands
 * and edits goes inside as a whole, which only environments.toml can ask for.
 */
#include "ctl/wrap/launch.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/replace.h"
#include "lib/plan/harnesses.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IN_DAEMON "in its shared daemon, which other projects and plain runs use too"
#define OLDEST_VERSION "0.140.0" /* the oldest that was seen to obey environments.toml */
#define NO_SANDBOX "--config=sandbox_mode=danger-full-access"

enum {
    CONFIG_MAX_BYTES = 16 * 1024 * 1024
};

static const struct detour detours[] = {
    {"--remote", "in the server at that address"},
    {"--cloud", "on another machine"},
    {"cloud", "on another machine"},
    {"--ignore-user-config", "outside, as it would not read environments.toml"},
    {"exec-server", "outside; start that in sbxsh itself"},
    {"queue", IN_DAEMON},
    {"remote-control", IN_DAEMON},
    {0},
};

static bool has_address(const string_list *arguments, const char *option, const char *pattern)
{
    const char *address = launch_value(arguments, option);

    return address && fnmatch(pattern, address, FNM_EXTMATCH) == 0;
}

/* The detours that take two words to tell. Those are Codex's under any launcher. */
static bool uses_server(const struct mention *mention)
{
    const string_list *arguments = &mention->arguments;

    if (launch_subcommand(&harness_codex, arguments, "app-server"))
        return string_list_has(arguments, "daemon") || string_list_has(arguments, "proxy") ||
               has_address(arguments, "--listen", "unix:*");
    return has_address(arguments, "--remote", "@(unix|ws|wss):*") ||
           (mention->found && launch_subcommand(&harness_codex, arguments, "agents") &&
            !launch_option(arguments, "--no-daemon"));
}

static const char *environments(const struct launch *launch)
{
    return arena_printf(launch->arena,
                        "# From sbxctl wrap: Codex runs commands and edits files inside sbxsh.\n"
                        "default = \"sbxsh\"\n"
                        "include_local = false\n"
                        "\n"
                        "[[environments]]\n"
                        "id = \"sbxsh\"\n"
                        "program = '''%s'''\n"
                        "args = [\"-c\", \"" CODEX_SERVER_COMMAND "\"]\n",
                        launch->sbxsh);
}

/* Whether a line of one of Codex's settings files matches. */
static bool has_line(struct arena *arena, const char *home, const char *name, const char *pattern)
{
    const char *text =
        io_read_file(arena, AT_FDCWD, path_join(arena, home, name), CONFIG_MAX_BYTES, NULL);
    regex_t compiled;

    if (!text || regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/*
 * A Codex that starts without wrap reads environments.toml too. sbxsh refuses its daemon, so this
 * keeps it working. Confinement does not depend on it, and a failure is passed over.
 */
static void stop_daemon_starting(const struct launch *launch, const struct mention *mention,
                                 const char *home)
{
    if (!has_line(launch->arena, home, "config.toml", "^[^#]*daemon_auto_start") &&
        launch_ask(launch, &harness_codex, mention, "features disable daemon_auto_start",
                   "Disabled"))
        log_line("set features.daemon_auto_start = false in %s/config.toml: sbxsh refuses Codex's "
                 "shared daemon",
                 home);
}

/*
 * Codex's own sandbox cannot start inside ours, so no command would run. The caller's options
 * outrank this one. Settings that forbid all writing are stricter than sbxsh, and stay in force.
 */
static void turn_sandbox_off(struct launch *launch, const struct mention *mention, const char *home)
{
    static const char read_only[] = "^[^#]*(sandbox_mode|default_permissions)[^#]*read-only";
    struct arena *arena = launch->arena;
    size_t position = launch_position(launch, mention);
    const char *profile =
        launch_value(&mention->arguments, "--profile") ?: launch_value(&mention->arguments, "-p");

    if (!position || has_line(arena, home, "config.toml", read_only) ||
        (profile &&
         has_line(arena, home, arena_printf(arena, "%s.config.toml", profile), read_only)))
        return;
    VEC_PUSH(arena, &launch->argv, NULL);
    const char **at = launch->argv.items + position;
    memmove(at + 1, at, mention->arguments.count * sizeof(*at));
    *at = NO_SANDBOX;
}

static bool check_version(const struct launch *launch, const struct mention *mention,
                          struct error *err)
{
    const char *version = launch_ask(launch, &harness_codex, mention, "--version", "codex-cli ");

    return !version || strverscmp(version, OLDEST_VERSION) >= 0 ||
           error_set(err, "cannot confine a Codex older than " OLDEST_VERSION
                          ", which may run commands itself whatever we set; update it");
}

static bool write_environments(const struct launch *launch, const char *home, const char *path,
                               struct error *err)
{
    mkdir(home, 0700);
    if (!replace_text(launch->arena, path, environments(launch), 0600))
        return error_set(err, "cannot write %s: %m", path);
    log_line("wrote %s, which Codex reads also without wrap until you remove it", path);
    return true;
}

/* The file's command looks for codex on PATH. */
static bool put_on_path(const struct launch *launch, const struct launch_step *step,
                        struct error *err)
{
    struct arena *arena = launch->arena;
    const char *program = step->words.items[0];

    if (!strchr(program, '/'))
        return true;
    const char *folder = path_parent(arena, path_join(arena, step->folder, program));
    return setenv("PATH", arena_printf(arena, "%s:%s", getenv("PATH"), folder), true) == 0 ||
           error_set(err, "cannot set PATH: %m");
}

static bool prepare(struct launch *launch, const struct mention *mention, struct error *err)
{
    const char *home = launch_home(launch, "CODEX_HOME", ".codex");

    /* With a registry to ask for its server, Codex would pass over the file. */
    unsetenv("CODEX_EXEC_SERVER_NOISE_REGISTRY_URL");
    if (uses_server(mention))
        return error_set(err, "cannot confine Codex with these arguments: its commands would run "
                              "in a server that other projects and plain runs use too");
    if (!home)
        return !mention->found ||
               error_set(err, "cannot find Codex's settings; set HOME or CODEX_HOME");
    const char *path = path_join(launch->arena, home, "environments.toml");
    const char *wanted = environments(launch);
    const char *text = io_read_file(launch->arena, AT_FDCWD, path, strlen(wanted), NULL);
    if (text ? strcmp(text, wanted) != 0 : errno != ENOENT && errno != ENOTDIR)
        return error_set(err,
                         "%s is not the one that sends Codex's commands to this sbxsh; move it "
                         "away, or set CODEX_HOME to another folder",
                         path);
    /* Without the file, CODEX_NO_SERVER leaves Codex no way to run a command. */
    if (!mention->found)
        return true;
    if (!check_version(launch, mention, err) ||
        (!text && !write_environments(launch, home, path, err)))
        return false;
    stop_daemon_starting(launch, mention, home);
    turn_sandbox_off(launch, mention, home);
    return mention->start != 1 || put_on_path(launch, mention->step, err);
}

const struct harness harness_codex = {
    .title = "Codex",
    .program = "codex",
    .package = "@openai/codex",
    .detours = detours,
    .valued = "-C --cd --add-dir -p --profile -m --model",
    .listing = "",
    .prepare = prepare,
};
