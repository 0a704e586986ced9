/*
 * A tree that is denied by default shows as an empty folder, with only what is granted in it.
 * Copilot's settings deny "/" so, and blockReadsOutsideWorkingDirectories users' files. For an
 * enrolled account, other users' homes are such trees.
 */
#include "lib/base/path.h"
#include "lib/git/config.h"
#include "lib/plan/homes.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <string.h>
#include <unistd.h>

enum {
    GIT_FILE_LIMIT = 1 << 20,
    GIT_INCLUDE_DEPTH = 3
};

static const char *const user_folders[] = {"/home", "/Users", "/root",      "/Volumes",
                                           "/mnt",  "/media", "/run/media", "/srv"};

static const char *const system_paths[] = {
    /* Programs, libraries and their settings. */
    "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/usr", "/etc",
    /* Where /etc/resolv.conf may lead. */
    "/run/systemd/resolve", "/run/NetworkManager", "/run/resolvconf", "/mnt/wsl/resolv.conf"};

/* Below the home: what a harness has its commands read. */
static const char *const harness_paths[] = {
    ".claude/shell-snapshots", ".claude/skills", ".claude/plugins",
    ".claude/commands",        ".claude/agents", ".copilot/skills",
};

/* Whether the account's own home and tools are denied by default too. */
static bool denies_own_files(const struct policy *policy)
{
    return policy->user_files_hidden.on || policy->reads_need_grant.on;
}

static void hide_user_folder(struct builder *builder, const char *path, const char *reason)
{
    const char *real = builder_folder(builder, path);

    if (real && real[1] && !default_deny_covers(builder, real))
        default_deny_add(builder, real, reason);
}

void default_deny_apply(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    if (policy->user_files_hidden.on) {
        const char *reason = arena_printf(
            builder->arena, "permissions.blockReadsOutsideWorkingDirectories (%s) hides it",
            policy->user_files_hidden.origin.source);
        for (size_t i = 0; i < COUNT_OF(user_folders); i++)
            hide_user_folder(builder, user_folders[i], reason);
        VEC_EACH (home, &builder->homes)
            hide_user_folder(builder, *home, reason);
    }
    if (policy->enrolled)
        homes_deny(builder, !denies_own_files(policy));
    if (policy->reads_need_grant.on) {
        default_deny_add(builder, "/",
                         arena_printf(builder->arena,
                                      "Copilot's settings (%s) hide what is not granted",
                                      policy->reads_need_grant.origin.source));
    }
}

/*
 * To hide a name in this folder would make it a shadow directory, and its entries change all the
 * time. Commands have no use for the rest, but for its sockets and fnm's links to node.
 */
bool default_deny_runtime_folder(struct builder *builder, const char *path)
{
    const char *real = builder_folder(builder, path);

    if (!real || builder->policy->allow_all_unix_sockets.on)
        return real;
    VEC_EACH (grant, &builder->grants)
        if (path_within(grant->found.path, real))
            return true;
    builder_add_empty(builder, real, "it holds a desktop's logins, and is on " STORES_RULE);
    const char *node = path_join(builder->arena, real, "fnm_multishells");
    if (builder_access(builder, node, F_OK))
        builder_add(builder, (struct rule){.kind = RULE_SHOW, .path = node, .reason = "fnm's"});
    return false;
}

static void show_git_settings(struct builder *builder, const char *file, int depth)
{
    const char *real = grants_add(builder, RULE_SHOW, file, "git's settings");
    const char *text = real && depth ? builder_read(builder, real, GIT_FILE_LIMIT, NULL) : NULL;
    git_settings settings = git_config_parse(builder->arena, text ? text : "");

    VEC_EACH (setting, &settings) {
        const char *value = setting->value;
        bool includes = !strcmp(setting->key, "path") && (!strcmp(setting->section, "include") ||
                                                          !strcmp(setting->section, "includeif"));
        if (includes && value[0])
            show_git_settings(
                builder,
                strncmp(value, "~/", 2)
                    ? path_join(builder->arena, path_parent(builder->arena, file), value)
                    : path_join(builder->arena, builder->homes.items[0], value + 2),
                depth - 1);
    }
}

static void show_of_home(struct builder *builder, const char *home)
{
    struct arena *arena = builder->arena;

    for (size_t i = 0; i < COUNT_OF(harness_paths); i++)
        grants_add(builder, RULE_SHOW, path_join(arena, home, harness_paths[i]),
                   "a harness's commands need it");
    grants_add(builder, RULE_SHOW, path_join(arena, home, ".config/git"), "git's settings");
    show_git_settings(builder, path_join(arena, home, ".config/git/config"), GIT_INCLUDE_DEPTH);
    show_git_settings(builder, path_join(arena, home, ".gitconfig"), GIT_INCLUDE_DEPTH);
}

void default_deny_show_essentials(struct builder *builder)
{
    struct arena *arena = builder->arena;

    if (!denies_own_files(builder->policy))
        return;
    for (size_t i = 0; i < COUNT_OF(system_paths); i++)
        grants_add(builder, RULE_SHOW, system_paths[i], "it is part of the system");
    grants_add(builder, RULE_SHOW,
               path_join(arena, path_parent(arena, builder->caller->self), "sbxctl"),
               "sbxsh itself");
    if (builder->homes.count)
        show_of_home(builder, builder->homes.items[0]);
    ecosystems_show_tools(builder);
}

static void leave_empty(struct builder *builder, const char *folder)
{
    const struct step *step = plan_step_at(builder->plan, folder);

    if ((step->kind == STEP_FOLDER || step->kind == STEP_SCRATCH) &&
        strcmp(step->path, folder) != 0)
        builder_add_empty(builder, folder, step->reason);
}

void default_deny_leave_folders(struct builder *builder)
{
    if (!builder->denied_trees.count)
        return;
    leave_empty(builder, builder->caller->folder);
    if (builder->homes.count)
        leave_empty(builder, builder->homes.items[0]);
}
