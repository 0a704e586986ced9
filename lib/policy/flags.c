#include "lib/policy/flags.h"

#include "lib/base/variables.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

const char *policy_take_value(char ***rest, const char *flag)
{
    const char *word = **rest;
    size_t length = strlen(flag);

    if (strncmp(word, flag, length) != 0 || (word[length] && word[length] != '='))
        return NULL;
    ++*rest;
    if (word[length])
        return word + length + 1;
    return **rest ? *(*rest)++ : "";
}

static bool check_setting_sources(struct arena *arena, const char *list, struct error *err)
{
    char *rest = arena_strdup(arena, list);

    for (const char *name; (name = strsep(&rest, ", "));)
        if (name[0] && strcmp(name, "user") != 0 && strcmp(name, "project") != 0 &&
            strcmp(name, "local") != 0)
            return error_set(err, "--setting-sources takes user, project and local, not \"%s\"",
                             name);
    return true;
}

bool policy_take_flag(struct policy_sources *sources, struct arena *arena, char ***rest,
                      struct error *err)
{
    const char *word = **rest;
    const char *value;

    if ((value = policy_take_value(rest, "--setting-sources"))) {
        sources->setting_sources = value;
        return check_setting_sources(arena, value, err);
    }
    if ((value = policy_take_value(rest, "--settings")))
        VEC_PUSH(arena, &sources->settings, value);
    else if ((value = policy_take_value(rest, "--add-dir")))
        VEC_PUSH(arena, &sources->added_dirs, value);
    else if ((value = policy_take_value(rest, "--allow-host")))
        VEC_PUSH(arena, &sources->allowed_hosts, value);
    else if ((value = policy_take_value(rest, "--workspace")))
        sources->workspace = value;
    return !value || value[0] || error_set(err, "%s needs a value; see sbxsh --help", word);
}

/*
 * A harness that starts without sbxctl wrap is the caller, and stays in the folder where it began
 * while its commands follow each `cd`. Claude Code runs hooks through a shell, and tells them.
 */
static bool pin_workspace(struct policy_sources *sources, struct arena *arena, struct error *err)
{
    char path[PATH_MAX];

    sources->workspace = variables_get(&sources->environment, "CLAUDE_PROJECT_DIR");
    if (sources->workspace)
        return true;
    ssize_t length = readlink(arena_printf(arena, "/proc/%d/cwd", getppid()), path, sizeof(path));
    if (length <= 0)
        return error_set(err, "cannot find the harness's folder: %m; set SBXSH_WORKSPACE");
    sources->workspace = arena_strndup(arena, path, (size_t)length);
    return true;
}

bool policy_locate(struct policy_sources *sources, struct arena *arena, string_list environment,
                   struct error *err)
{
    char path[PATH_MAX];

    if (!getcwd(path, sizeof(path)))
        return error_set(err, "cannot find the current folder: %m; change to one that exists");
    sources->folder = arena_strdup(arena, path);
    sources->environment = environment;
    if (!sources->workspace)
        sources->workspace = variables_get(&environment, "SBXSH_WORKSPACE");
    return sources->workspace || !variables_get(&environment, "SBXSH_PIN_WORKSPACE") ||
           pin_workspace(sources, arena, err);
}
