#include "lib/command/outside.h"

#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/command/script.h"
#include "lib/credentials/environment.h"
#include "lib/credentials/variables.h"
#include "lib/fs/account.h"
#include "lib/fs/resolve.h"
#include "lib/session/address.h"
#include "lib/wire/daemon.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

/* Besides those of the loader and the shell, these make a common program run other code. */
static const char *const hook_patterns[] = {
    /* The shell. */
    "CDPATH", "IFS", "GLOBIGNORE", "POSIXLY_CORRECT", "PROMPT_COMMAND", "BASH_*", "OLDPWD",
    /* Interpreters. */
    "PYTHON*", "PERL*", "RUBY*", "NODE_OPTIONS", "NODE_PATH", "LUA_*", "*JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS", "CLASSPATH", "OPENSSL_*",
    /* Helpers that a tool starts. */
    "*PAGER", "*EDITOR", "VISUAL", "*BROWSER", "*ASKPASS", "LESS*", "RSYNC_RSH", "TAR_OPTIONS",
    "MAKEFLAGS", "MAKEFILES", "GIT_CONFIG*", "GIT_SSH*", "GIT_EXEC_PATH", "GIT_EXTERNAL_DIFF",
    "GIT_PROXY_COMMAND", "GIT_TEMPLATE_DIR", "GIT_DIR", "GIT_COMMON_DIR",
    /* Ours. */
    DAEMON_TICKET_VARIABLE};

/* All that a login account's command keeps: its variables are an ssh client's to choose. */
#define LOGIN_NAMES "USER LOGNAME TERM COLORTERM LANG LANGUAGE"
#define LOGIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:@-"

static bool may_change(const struct outside *outside, const char *path)
{
    bool granted = false;
    struct stat info;

    VEC_EACH (project, &outside->projects)
        granted |= path_within(path, *project);
    /* An owner can give itself the permission. */
    return granted && lstat(path, &info) == 0 &&
           (info.st_uid == geteuid() || access(path, W_OK) == 0);
}

static bool may_change_way_to(const struct outside *outside, const char *path)
{
    for (; path[1]; path = path_parent(outside->arena, path))
        if (may_change(outside, path))
            return true;
    return may_change(outside, path);
}

/* Whether the sandbox has no say in what an absolute path leads to. */
static bool is_trusted(const struct outside *outside, const char *path)
{
    struct resolved found;

    if (path[0] != '/' || !resolve_path(&found, outside->arena, path))
        return false;
    /* A folder that ".." leaves can still become a link. */
    for (const char *up = path; (up = strstr(up + 1, "/.."));) {
        const char *left = resolve_folder(outside->arena,
                                          arena_strndup(outside->arena, path, (size_t)(up - path)));
        if (!left || may_change_way_to(outside, left))
            return false;
    }
    VEC_EACH (link, &found.links)
        if (path_within(link->path, "/proc") ||
            may_change_way_to(outside, path_parent(outside->arena, link->path)))
            return false;
    return !may_change_way_to(outside, found.path);
}

static void add_root(struct outside *outside, const char *root, const char *home)
{
    struct arena *arena = outside->arena;
    bool at_home = root[0] == '~';
    const char *real =
        at_home && !home
            ? NULL
            : resolve_folder(arena, at_home ? arena_printf(arena, "%s%s", home, root + 1) : root);

    if (real)
        VEC_PUSH(arena, &outside->projects, real);
}

static void find_projects(struct outside *outside, const struct policy *policy, const char *folder,
                          const char *home)
{
    struct arena *arena = outside->arena;
    const char *real_home = home ? resolve_folder(arena, home) : NULL;

    for (; folder[1]; folder = path_parent(arena, folder))
        if (!(real_home && path_within(real_home, folder)) &&
            access(path_join(arena, folder, ".git"), F_OK) == 0)
            VEC_PUSH(arena, &outside->projects, folder);
    VEC_EACH (root, &policy->workspaces)
        add_root(outside, root->text, home);
    VEC_EACH (root, &policy->trusted_projects)
        add_root(outside, root->text, home);
    add_root(outside, "~/" PLAN_CACHES, home);
    add_root(outside, "~/" PLAN_LAYERS, home);
    add_root(outside, "~/" PLAN_PRIVATE_HOME, home);
}

static const char *trusted_folders(const struct outside *outside, const char *list)
{
    char *rest = arena_strdup(outside->arena, list);
    char *kept = arena_alloc(outside->arena, strlen(list) + 1);
    char *end = kept;

    for (const char *folder; (folder = strsep(&rest, ":"));)
        if (is_trusted(outside, folder))
            end = stpcpy(stpcpy(end, end > kept ? ":" : ""), folder);
    /* An empty PATH would mean the current folder. */
    return kept[0] ? kept : "/nonexistent";
}

static bool leads_inside(const struct outside *outside, const char *value)
{
    char *rest = arena_strdup(outside->arena, value);

    for (const char *part; (part = strsep(&rest, ": ="));)
        if (part[0] == '/' && !is_trusted(outside, part))
            return true;
    return false;
}

static bool is_passed_on(const struct outside *outside, const char *entry)
{
    const char *name = arena_strndup(outside->arena, entry, strcspn(entry, "="));
    const char *pattern;

    for (size_t i = 0; (pattern = credential_loader_pattern(i)); i++)
        if (fnmatch(pattern, name, 0) == 0)
            return false;
    for (size_t i = 0; i < COUNT_OF(hook_patterns); i++)
        if (fnmatch(hook_patterns[i], name, 0) == 0)
            return false;
    return !strcmp(name, "PWD") || !leads_inside(outside, entry + strlen(name));
}

static bool suits_login(struct arena *arena, const char *entry)
{
    const char *value = strchrnul(entry, '=');
    const char *name = arena_strndup(arena, entry, (size_t)(value - entry));

    return (script_is_one_of(name, LOGIN_NAMES) || fnmatch("LC_*", name, 0) == 0) && *value &&
           !value[1 + strspn(value + 1, LOGIN_CHARACTERS)];
}

const char *outside_home(struct arena *arena, const struct policy *policy,
                         const struct caller *caller)
{
    const char *home = policy->home ?: variables_get(&caller->environment, "HOME");

    return home && home[0] == '/' ? home : account_home(arena, caller->uid);
}

void outside_prepare(struct outside *outside, struct arena *arena, const struct policy *policy,
                     const struct caller *caller, const struct plan *plan)
{
    string_list scrubbed = credentials_scrub(arena, policy, &caller->environment);
    const char *home = outside_home(arena, policy, caller);
    const char *path = variables_get(&scrubbed, "PATH");

    *outside = (struct outside){.arena = arena};
    /* Denials do not count: a link or a variable can protect a folder for one command alone. */
    VEC_EACH (tree, &plan->writable)
        VEC_PUSH(arena, &outside->projects, *tree);
    find_projects(outside, policy, plan->folder, home);
    if (plan->spool)
        VEC_PUSH(arena, &outside->projects, runtime_dir_path(arena, plan->spool, caller->uid));
    VEC_EACH (entry, &scrubbed)
        if ((!policy->login_account || suits_login(arena, *entry)) && is_passed_on(outside, *entry))
            VEC_PUSH(arena, &outside->environment, *entry);
    variables_set(&outside->environment, arena, "PATH",
                  trusted_folders(outside, path ? path : SYSTEM_PATH));
    /* Without one, some programs read their settings from the current folder. */
    variables_set(&outside->environment, arena, "HOME", home ?: "/nonexistent");
}

static bool is_program(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

const char *outside_find_program(const struct outside *outside, const char *name)
{
    char *rest = arena_strdup(outside->arena, variables_get(&outside->environment, "PATH"));

    if (strchr(name, '/'))
        return is_program(name) && is_trusted(outside, name) ? name : NULL;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = arena_printf(outside->arena, "%s/%s", folder, name);
        if (is_program(path) && is_trusted(outside, path))
            return path;
    }
    return NULL;
}
