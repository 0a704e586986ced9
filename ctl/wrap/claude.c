/*
 * Claude Code obeys wrap's variables, but the "env" block of its settings overrides them. So wrap
 * refuses the files that would, and repeats the variables in --settings. That outranks the files
 * that Claude Code comes upon later, as in a new worktree.
 */
#include "ctl/wrap/launch.h"
#include "lib/base/json_file.h"
#include "lib/base/path.h"
#include "lib/policy/managed.h"
#include "lib/policy/parse/file.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#define IN_SERVICE "in its background service, which other projects and plain runs share"
#define IN_CLOUD "on another machine"
#define IN_PROCESS "in-process"

static const struct detour detours[] = {
    {"--bg", IN_SERVICE},
    {"--background", IN_SERVICE},
    {"agents", IN_SERVICE},
    {"attach", IN_SERVICE},
    {"respawn", IN_SERVICE},
    {"daemon", IN_SERVICE},
    {"remote-control", "in sessions that a server starts; use --remote-control"},
    {"--tmux", "under a tmux server; start sbxctl wrap within tmux"},
    {"--desktop", "in the desktop app"},
    {"--cloud", IN_CLOUD},
    {"--remote", IN_CLOUD},
    {"--environment", IN_CLOUD},
    {0},
};

/* Teammates in panes are started by the terminal's server, in its environment. */
static bool check_teammates(const char *mode, const char *source, struct error *err)
{
    return !mode || !strcmp(mode, IN_PROCESS) ||
           error_set(err,
                     "cannot confine Claude Code's teammates in the mode \"%s\", which %s sets; "
                     "make it \"" IN_PROCESS "\"",
                     mode, source);
}

/* `outranked` says that our --settings wins over these settings. */
static bool check_settings(const struct launch *launch, json_object *settings, const char *source,
                           bool outranked, struct error *err)
{
    json_object *variables = json_object_object_get(settings, "env");
    json_object *mode = json_object_object_get(settings, "teammateMode");

    if (json_object_is_type(variables, json_type_object)) {
        json_object_object_foreach(variables, name, value)
        {
            if (launch_undone_by(launch, name, value ? json_object_get_string(value) : ""))
                return error_set(err,
                                 "cannot confine Claude Code: %s sets %s, on which that depends; "
                                 "take it out of \"env\"",
                                 source, name);
        }
    }
    return outranked || check_teammates(json_object_get_string(mode), source, err);
}

static bool check_file(const struct launch *launch, const char *path, bool outranked,
                       struct error *err)
{
    if (policy_file_absent(path))
        return true;
    AUTO_JSON json_object *settings = json_file_read(launch->arena, path);
    if (settings)
        return check_settings(launch, settings, path, outranked, err);
    if (errno == EACCES || errno == ENOENT || errno == ENOTDIR)
        return true; /* Claude Code gets nothing from it either */
    return error_set(err, "cannot tell whether %s changes Claude Code's shell: %s", path,
                     errno == EBADMSG ? "it is not a JSON object" : strerror(errno));
}

static bool check_managed_files(const struct launch *launch, struct error *err)
{
    glob_t found = {0};
    bool fine = true;

    glob("/etc/" CLAUDE_MANAGED_NAME "/managed-settings{,.d/*}.json", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; fine && i < found.gl_pathc; i++)
        fine = check_file(launch, found.gl_pathv[i], false, err);
    globfree(&found);
    return fine;
}

static bool check_files(const struct launch *launch, const char *folder, bool outranked,
                        struct error *err)
{
    struct arena *arena = launch->arena;
    const char *own = launch_home(launch, "CLAUDE_CONFIG_DIR", ".claude");
    string_list paths = {0};

    if (own) {
        /* Its copy of the organisation's settings, which rank as managed ones. */
        if (!check_file(launch, path_join(arena, own, "remote-settings.json"), false, err))
            return false;
        VEC_PUSH(arena, &paths, path_join(arena, own, "settings.json"));
        VEC_PUSH(arena, &paths,
                 path_join(arena, launch_home(launch, "CLAUDE_CONFIG_DIR", NULL), ".claude.json"));
    }
    for (;; folder = path_parent(arena, folder)) {
        VEC_PUSH(arena, &paths, path_join(arena, folder, ".claude/settings.json"));
        VEC_PUSH(arena, &paths, path_join(arena, folder, ".claude/settings.local.json"));
        if (!strcmp(folder, "/"))
            break;
    }
    VEC_EACH (path, &paths)
        if (!check_file(launch, *path, outranked, err))
            return false;
    return check_managed_files(launch, err);
}

static const char *with_our_settings(const struct launch *launch, json_object *settings)
{
    json_object *variables = json_file_member(settings, "env", json_type_object);

    VEC_EACH (entry, &launch->variables) {
        const char *value = strchr(*entry, '=') + 1;
        json_object_object_add(variables,
                               arena_strndup(launch->arena, *entry, (size_t)(value - 1 - *entry)),
                               json_object_new_string(value));
    }
    json_object_object_add(settings, "teammateMode", json_object_new_string(IN_PROCESS));
    return arena_printf(launch->arena, "--settings=%s", json_object_to_json_string(settings));
}

/* Claude Code reads only the last --settings, so ours takes the place of the caller's. */
static void pass_settings(struct launch *launch, size_t start, json_object *settings)
{
    string_list given = {.items = launch->argv.items + start, .count = launch->argv.count - start};
    const char **theirs = launch_option(&given, "--settings");
    const char *ours = with_our_settings(launch, settings);
    string_list argv = {0};

    for (size_t i = 0; i < launch->argv.count; i++) {
        const char **word = launch->argv.items + i;
        VEC_PUSH(launch->arena, &argv, word == theirs ? ours : *word);
        if (word == theirs && !strchr(*word, '='))
            i++;
        if (!theirs && i + 1 == start)
            VEC_PUSH(launch->arena, &argv, ours);
    }
    launch->argv = argv;
}

static bool prepare(struct launch *launch, const struct mention *mention, struct error *err)
{
    const string_list *arguments = &mention->arguments;
    const char *given = launch_value(arguments, "--settings");
    /* Another program's --settings may name a file of another kind. */
    if (given && !mention->found && given[0] != '{' && !strstr(given, ".json"))
        given = NULL;
    AUTO_JSON json_object *settings = json_file_parse(given ? given : "");
    /* A file's text cannot move to the command line, where other users would see its secrets. */
    size_t position = launch_position(launch, mention);
    bool passes = position && settings;

    if (!check_teammates(launch_value(arguments, "--teammate-mode"), "--teammate-mode", err) ||
        !check_files(launch, mention->step->folder, passes, err) ||
        !(settings ? check_settings(launch, settings, "--settings", passes, err)
                   : check_file(launch, given, false, err)))
        return false;
    if (passes)
        pass_settings(launch, position, settings);
    else if (launch_option(arguments, "--worktree") ||
             (mention->found && launch_option(arguments, "-w")))
        return error_set(err, "cannot confine Claude Code in a new worktree, whose settings could "
                              "change its shell; start claude itself, with no file in --settings");
    return true;
}

const struct harness harness_claude = {
    .title = "Claude Code",
    .program = "claude",
    .package = "@anthropic-ai/claude-code",
    .detours = detours,
    .valued = "--agent --model -n --name -w --worktree -r --resume --plugin-dir --debug-file",
    .listing = "--add-dir --mcp-config",
    .prepare = prepare,
};
