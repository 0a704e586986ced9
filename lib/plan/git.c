/* What a command may write of a repository, and what git outside would take commands from. */
#include "lib/base/doubt.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/git_settings.h"
#include "lib/plan/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MODULE_DEPTH = 32,
    /* Each worktree takes four mounts. Past this many, one mount makes them all read-only. */
    WORKTREE_LIMIT = 16,
};

/* git stops at an empty commondir. */
static const struct placeholder same_folder = {PLACEHOLDER_FILE, ".\n"};

static void grant_repository(struct builder *builder, const struct repository *found)
{
    struct stat info;

    /* Whoever can write the objects of a repository of dotfiles decides what is checked out. */
    if (workspace_too_wide(builder, found->top))
        return;
    /* A workspace in another's home must not uncover that home, should it be a repository. */
    if (!builder->policy->enrolled || !default_deny_covers(builder, found->top) ||
        (stat(found->top, &info) == 0 && info.st_uid == builder->caller->uid))
        grants_add(builder, RULE_SHOW, found->top, "the repository");
    if (found->linked_back && stat(found->common, &info) == 0 &&
        info.st_uid == builder->caller->uid && !workspace_too_wide(builder, found->common)) {
        builder->project = found->common;
        grants_add(builder, RULE_WORK, found->common, "the repository's git directory");
    } else if (!grants_cover(builder, found->folder) && builder_may_say(builder, "git")) {
        builder_hint(builder,
                     "the git directory %s is read-only, as it is not yours or does not point back "
                     "to %s; if it is the right one, use --add-dir",
                     found->folder, found->top);
    }
}

void git_grant(struct builder *builder)
{
    struct repository found;

    builder->project = builder->anchor;
    builder->plan->names_git = builder_may_say(builder, "git");
    for (const char *top = builder->workspace; top && top[1];
         top = path_parent(builder->arena, top))
        if (git_repository_at(&found, builder, top)) {
            grant_repository(builder, &found);
            return;
        }
}

/* The folders in a git directory's `worktrees` or `modules`. */
static string_list list_folders(struct builder *builder, const char *folder)
{
    if (faccessat(AT_FDCWD, folder, R_OK | X_OK, AT_EACCESS) == 0)
        return builder_list(builder, folder, DT_DIR);
    doubt_note(folder);
    if (errno == EACCES)
        git_note_shut(builder, folder);
    return (string_list){0};
}

/* What each worktree has for itself, the main one included. Returns the name of its commondir. */
static const char *protect_own_files(struct builder *builder, const char *folder, const char *start)
{
    struct arena *arena = builder->arena;
    struct git_facts own =
        git_protect_settings(builder, path_join(arena, folder, "config.worktree"));

    git_protect_hook_paths(builder, &own.hooks, start);
    builder_protect(builder, path_join(arena, folder, "gitdir"), GIT_POINTS);
    return path_join(arena, folder, "commondir");
}

static const char *protect_common(struct builder *builder, const char *common, const char *start,
                                  int depth);

/* A submodule's name may hold slashes, so its git directory can lie at any depth. */
static void search_modules(struct builder *builder, const string_list *folders, int depth)
{
    VEC_EACH (module, folders) {
        struct stat info;
        if (depth > MODULE_DEPTH) {
            builder_protect(builder, *module, GIT_POINTS);
        } else if (git_is_directory(AT_FDCWD, *module) ||
                   /* Its config cannot be removed from inside, as its HEAD can. */
                   (io_look(AT_FDCWD, path_join(builder->arena, *module, "config"), &info,
                            AT_SYMLINK_NOFOLLOW) &&
                    !S_ISDIR(info.st_mode))) {
            protect_common(builder, *module, NULL, depth + 1);
        } else {
            string_list below = list_folders(builder, *module);
            search_modules(builder, &below, depth + 1);
        }
    }
}

/* A command can end the search early, with a folder dressed up as a git directory. */
static void protect_modules(struct builder *builder, const char *folder,
                            const struct git_facts *facts, int depth)
{
    const char *all = path_join(builder->arena, folder, "modules");
    string_list folders = list_folders(builder, all);

    search_modules(builder, &folders, depth);
    VEC_EACH (name, &facts->modules) {
        if (!folders.count || !strchr(*name, '/') || depth > MODULE_DEPTH ||
            !git_spend(builder, all, GIT_LOOKUP_COST))
            continue;
        const char *module = arena_printf(builder->arena, "%s/%s", all, *name);
        const char *real = resolve_folder(builder->arena, module);
        if (real)
            protect_common(builder, real, NULL, depth + 1);
        else if (access(module, F_OK) < 0 && errno == EACCES)
            git_note_shut(builder, module);
    }
}

/* `top` is its work tree, or NULL. */
static void protect_linked(struct builder *builder, const char *folder, const char *top,
                           const struct git_facts *shared)
{
    builder_reserve(builder, protect_own_files(builder, folder, top), GIT_POINTS, same_folder);
    protect_modules(builder, folder, shared, 0);
    if (top && grants_touch(builder, top)) {
        git_protect_hook_paths(builder, &shared->hooks, top);
        git_protect_hook_paths(builder, &builder->global_hooks, top);
    }
}

static void protect_worktree(struct builder *builder, const char *folder,
                             const struct git_facts *shared)
{
    const char *dot_git = git_read_pointer(builder, folder, "gitdir", "");
    bool usual = dot_git && !strcmp(path_name(dot_git), ".git");

    /* Where the config is writable the pointers guard nothing, and would stop "worktree remove". */
    if (!builder->policy->allow_git_config.on) {
        protect_linked(builder, folder, usual ? path_parent(builder->arena, dot_git) : NULL,
                       shared);
        if (usual)
            builder_protect(builder, dot_git, GIT_POINTS);
    }
    /* Inside, a worktree in the host's /tmp seems to be gone, and git would prune it. */
    if (dot_git && path_within(dot_git, "/tmp") && !grants_cover(builder, dot_git) &&
        access(dot_git, F_OK) == 0)
        builder_add(builder, (struct rule){.kind = RULE_RO, .path = folder, .reason = GIT_POINTS});
}

static void protect_worktrees(struct builder *builder, const char *common,
                              const struct git_facts *shared)
{
    const char *all = path_join(builder->arena, common, "worktrees");
    string_list folders = list_folders(builder, all);
    bool guarded = !builder->policy->allow_git_config.on;
    bool named = builder_may_say(builder, "worktree");

    if (folders.count <= WORKTREE_LIMIT || named) {
        VEC_EACH (folder, &folders)
            protect_worktree(builder, *folder, shared);
    } else if (guarded) {
        builder_restrict(builder,
                         (struct rule){.kind = RULE_RO, .path = all, .reason = GIT_POINTS});
    }
    if (folders.count && guarded && named && builder->caller->command &&
        (builder_may_say(builder, "move") || builder_may_say(builder, "prune")))
        builder_hint(builder,
                     "the worktrees in %s cannot be moved or removed here, as git outside follows "
                     "their pointers; do it outside",
                     all);
}

static bool leads_back(struct builder *builder, const char *top, const char *folder)
{
    struct repository found;

    return git_repository_at(&found, builder, top) && !strcmp(found.folder, folder);
}

/*
 * Beside any commondir, git on both sides passes over core.bare and core.worktree, and "git clean"
 * would clear the wrong folder. With reftable it would lock the same references twice, and fail.
 * Where these matter, the name can have no placeholder.
 */
static void protect_commondir(struct builder *builder, const char *path, bool can_hold)
{
    if (can_hold)
        builder_reserve(builder, path, GIT_POINTS, same_folder);
    else if (!builder_protect(builder, path, GIT_POINTS) && grants_cover(builder, path))
        VEC_PUSH(builder->arena, &builder->plan->banned, path);
}

/* `depth` is 0 but for a submodule. Returns the work tree that the config names, or NULL. */
static const char *protect_common(struct builder *builder, const char *common, const char *start,
                                  int depth)
{
    struct arena *arena = builder->arena;
    bool is_new = builder_first_time(builder, &builder->git_folders, common);

    if (!is_new && depth)
        return NULL;
    struct git_facts facts = git_protect_settings(builder, path_join(arena, common, "config"));
    const char *named = facts.worktree ? path_join(arena, common, facts.worktree) : NULL;
    const char *tree = named ? resolve_folder(arena, named) : NULL;
    git_protect_hook_paths(builder, &facts.hooks, start);
    if (!is_new)
        return tree;

    if (named || facts.bare) {
        git_protect_hook_paths(builder, &facts.hooks, named ? named : common);
        git_protect_hook_paths(builder, &builder->global_hooks, named ? named : common);
    }
    if (named && depth && !builder->policy->allow_git_config.on)
        builder_protect(builder, path_join(arena, named, ".git"), GIT_POINTS);
    bool keeps_meaning = depth || facts.per_worktree ||
                         (!facts.bare && (!named || (tree && leads_back(builder, tree, common))));
    protect_commondir(builder, protect_own_files(builder, common, named ? named : start),
                      keeps_meaning && !facts.reftable);
    git_protect_hooks(builder, path_join(arena, common, "hooks"));
    if (grants_touch(builder, common)) {
        protect_worktrees(builder, common, &facts);
        protect_modules(builder, common, &facts, depth);
    }
    return tree;
}

static void protect_work_tree(struct builder *builder, struct repository found)
{
    struct arena *arena = builder->arena;
    const char *tree = protect_common(builder, found.common, found.top, 0);

    git_protect_hook_paths(builder, &builder->global_hooks, found.top);
    if (!strcmp(found.folder, found.common)) {
        found.tree = tree ? tree : found.top;
    } else if (strcmp(path_name(path_parent(arena, found.folder)), "worktrees") != 0) {
        /* Its commondir may be one that a command has just made, and that is about to go. */
        protect_common(builder, found.folder, found.top, 0);
    } else {
        struct git_facts shared =
            git_protect_settings(builder, path_join(arena, found.common, "config"));
        protect_linked(builder, found.folder, found.top, &shared);
        if (found.linked_back && grants_touch(builder, found.top))
            builder_add(
                builder,
                (struct rule){.kind = RULE_LIFT_RO, .path = found.folder, .reason = GIT_POINTS});
    }
    VEC_PUSH(arena, &builder->repositories, found);
}

static void protect_dot_git(struct builder *builder, const char *top, const char *dot_git)
{
    struct rule pin = {.kind = RULE_PIN, .path = dot_git, .reason = GIT_POINTS};

    if (resolve_folder(builder->arena, dot_git)) {
        builder_restrict(builder, pin);
        return;
    }
    builder_reserve(builder, dot_git, GIT_POINTS, (struct placeholder){PLACEHOLDER_SOCKET, NULL});
    pin.path = git_read_pointer(builder, top, ".git", "gitdir: ");
    if (pin.path && !builder_restrict(builder, pin) && access(pin.path, F_OK) < 0 &&
        errno == EACCES)
        git_note_shut(builder, pin.path);
}

bool git_protect(struct builder *builder, const char *folder)
{
    const char *dot_git = path_join(builder->arena, folder, ".git");
    struct repository found;
    struct stat info;

    if (!io_look(AT_FDCWD, dot_git, &info, AT_SYMLINK_NOFOLLOW) && errno != EACCES) {
        if (!git_is_directory(AT_FDCWD, folder))
            return false;
        protect_common(builder, folder, folder, 0);
        return true;
    }
    VEC_EACH (known, &builder->repositories)
        if (!strcmp(known->top, folder))
            return true;
    protect_dot_git(builder, folder, dot_git);
    if (git_repository_at(&found, builder, folder))
        protect_work_tree(builder, found);
    return true;
}
