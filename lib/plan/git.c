/*
 * What a command may write of the repositories around it. The guard knows git's names at any depth
 * by itself; planning adds what their settings name, and keeps the project's own from being
 * removed.
 */
#include "lib/base/path.h"
#include "lib/names/git_names.h"
#include "lib/plan/git_settings.h"
#include "lib/plan/name_rules.h"
#include "lib/plan/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MODULE_DEPTH = 8
};

static void grant_repository(struct builder *builder, const struct repository *found)
{
    struct stat info;

    /* Whoever can write the objects of a repository of dotfiles decides what is checked out. */
    if (workspace_too_wide(builder, found->top))
        return;
    /* A folder within the root brings no git directory that the root does not. */
    if (builder->plan->narrowed && !path_within(builder->anchor, found->top) &&
        !grants_cover(builder, found->common))
        return;
    /* A workspace in another's home must not uncover that home, should it be a repository. */
    if (!builder->policy->enrolled || !default_deny_covers(builder, found->top) ||
        (builder_stat(builder, found->top, &info, 0) && info.st_uid == builder->caller->uid))
        grants_add(builder, RULE_SHOW, found->top, "the repository");
    if (found->linked_back && builder_stat(builder, found->common, &info, 0) &&
        info.st_uid == builder->caller->uid && !workspace_too_wide(builder, found->common)) {
        builder->project = found->common;
        grants_add(builder, RULE_WORK, found->common, "the repository's git directory");
    } else if (!grants_cover(builder, found->folder)) {
        builder_hint_when(
            builder, HINT_ON_GIT,
            "the git directory %s is read-only, as it is not yours or does not point back "
            "to %s; if it is the right one, use --add-dir",
            found->folder, found->top);
    }
}

void git_grant(struct builder *builder)
{
    struct repository found;

    builder->project = builder->anchor;
    for (const char *top = builder->workspace; top && top[1];
         top = path_parent(builder->arena, top))
        if (git_repository_at(&found, builder, top)) {
            grant_repository(builder, &found);
            return;
        }
}

static void keep(struct builder *builder, const char *folder, const char *name, const char *reason)
{
    name_rules_protect(builder, NAME_KEPT, path_join(builder->arena, folder, name), reason);
}

/*
 * git drops the record of a worktree that it cannot remove, or that it does not find. Inside, one
 * in the host's /tmp seems to be gone.
 */
static void keep_worktrees(struct builder *builder, const struct repository *found)
{
    static const char *const names[] = {"gitdir", "commondir", "HEAD", "index"};
    const char *reason = "it belongs to a worktree outside the workspace";
    string_list folders =
        builder_list(builder, path_join(builder->arena, found->common, "worktrees"), DT_DIR);

    VEC_EACH (folder, &folders) {
        const char *dot_git = git_read_pointer(builder, *folder, "gitdir", "");
        struct resolved tree;
        if (!dot_git || !builder_try_resolve(builder, &tree, dot_git) ||
            tree.state == RESOLVED_ABSENT || grants_cover(builder, tree.path) ||
            !strcmp(*folder, found->folder))
            continue;
        if (path_within(tree.path, "/tmp"))
            name_rules_add(builder, NAME_PROTECTED, *folder, reason);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            name_rules_add(builder, NAME_KEPT, path_join(builder->arena, *folder, names[i]),
                           reason);
    }
}

/* Their settings may hold logins, which must be hidden. */
static void read_modules(struct builder *builder, const char *folder, const struct git_facts *facts,
                         int depth)
{
    string_list seen = {0};

    VEC_EACH (name, &facts->modules) {
        const char *module = arena_printf(builder->arena, "%s/modules/%s", folder, *name);
        if (depth == MODULE_DEPTH || !git_spend(builder, module, GIT_LOOKUP_COST) ||
            !builder_first_time(builder, &seen, *name))
            continue;
        struct git_facts own = git_protect_settings(builder, module, "config");
        read_modules(builder, module, &own, depth + 1);
    }
}

static void keep_folder(struct builder *builder, const char *folder)
{
    VEC_PUSH(builder->arena, &builder->plan->names.repositories, folder);
    name_rules_add(builder, NAME_KEPT, folder, REASON_GIT_POINTS);
    keep(builder, folder, "commondir", REASON_GIT_POINTS);
    keep(builder, folder, "gitdir", REASON_GIT_POINTS);
    if (builder->policy->allow_git_config.on)
        return;
    keep(builder, folder, "config", REASON_GIT_OBEYS);
    keep(builder, folder, "config.worktree", REASON_GIT_OBEYS);
}

/* `found.top` is where git runs hooks, unless the settings name a work tree. */
static void protect_repository(struct builder *builder, struct repository found)
{
    struct arena *arena = builder->arena;
    struct git_facts shared = git_protect_settings(builder, found.common, "config");
    struct git_facts own = git_protect_settings(builder, found.folder, "config.worktree");
    const char *named = own.worktree
                            ?: !strcmp(found.folder, found.common) ? shared.worktree
                                                                   : NULL;
    const char *tree =
        named ? builder_folder(builder, path_join(arena, found.folder, named)) : NULL;
    const string_list *hooks[] = {&shared.hooks, &own.hooks, &builder->plan->names.global_hooks};

    found.tree = tree ?: found.top;
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        git_protect_hook_paths(builder, hooks[i], found.top);
        git_protect_hook_paths(builder, hooks[i], tree);
    }
    name_rules_protect_folder(builder, NAME_HOOKS, path_join(arena, found.common, "hooks"),
                              REASON_GIT_RUNS);
    keep_folder(builder, found.common);
    if (strcmp(found.folder, found.common) != 0)
        keep_folder(builder, found.folder);
    read_modules(builder, found.folder, &shared, 0);
    if (grants_touch(builder, found.common))
        keep_worktrees(builder, &found);
    if (strcmp(found.top, found.folder) != 0)
        VEC_PUSH(arena, &builder->repositories, found);
}

bool git_protect(struct builder *builder, const char *folder, bool is_kept)
{
    const char *dot_git = path_join(builder->arena, folder, ".git");
    struct repository found = {folder, folder, folder, folder, true};

    if (!builder_stat(builder, dot_git, NULL, AT_SYMLINK_NOFOLLOW) && errno != EACCES) {
        if (!is_kept || !git_is_directory(builder, folder))
            return false;
        if (!string_list_has(&builder->plan->names.repositories, folder))
            protect_repository(builder, found);
        return true;
    }
    VEC_EACH (known, &builder->repositories)
        if (!strcmp(known->top, folder))
            return true;
    if (is_kept)
        name_rules_protect(builder, builder_folder(builder, dot_git) ? NAME_KEPT : NAME_PROTECTED,
                           dot_git, REASON_GIT_POINTS);
    if (!git_repository_at(&found, builder, folder)) {
        const char *named = git_read_pointer(builder, folder, ".git", "gitdir: ");
        if (is_kept && named && !builder_access(builder, named, F_OK) && errno == EACCES)
            git_note_shut(builder, named);
    } else if (is_kept) {
        protect_repository(builder, found);
    } else {
        git_protect_settings(builder, found.common, "config");
    }
    return true;
}
