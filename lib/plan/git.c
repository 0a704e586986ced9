/* What a command may write of a repository, and what git outside would take commands from. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/git_config.h"
#include "lib/plan/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define RUNS "it is protected, as git outside would run it"
#define OBEYS "it is protected, as git outside takes commands from it"
#define POINTS "it is protected, as it tells git where its settings and hooks are"

enum {
    INCLUDE_LIMIT = 100, /* files that one file of settings may draw in */
    MODULE_DEPTH = 32,
    /* Each worktree takes four mounts. Past this many, one mount makes them all read-only. */
    WORKTREE_LIMIT = 16,
};

/* git stops at a socket where it looks for settings, and at an empty commondir. */
static const struct placeholder no_settings = {PLACEHOLDER_FILE, ""};
static const struct placeholder same_folder = {PLACEHOLDER_FILE, ".\n"};

static bool contains(const string_list *list, const char *text)
{
    VEC_EACH (item, list)
        if (!strcmp(*item, text))
            return true;
    return false;
}

static void grant_repository(struct builder *builder, const struct repository *found)
{
    struct stat info;

    /* Whoever can write the objects of a repository of dotfiles decides what is checked out. */
    if (workspace_too_wide(builder, found->top))
        return;
    grants_add(builder, RULE_SHOW, found->top, "the repository", false);
    if (found->linked_back && stat(found->common, &info) == 0 &&
        info.st_uid == builder->caller->uid && !workspace_too_wide(builder, found->common)) {
        builder->project = found->common;
        grants_add(builder, RULE_WORK, found->common, "the repository's git directory", false);
    } else if (!grants_cover(builder, found->folder)) {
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
        if (git_repository_at(&found, builder->arena, top)) {
            grant_repository(builder, &found);
            return;
        }
}

/* A path in git's settings, where "~/" is the home. */
static const char *setting_path(struct builder *builder, const char *folder, const char *value)
{
    if (!strncmp(value, "~/", 2) && builder->homes.count)
        return path_join(builder->arena, builder->homes.items[0], value + 2);
    return path_join(builder->arena, folder, value);
}

static void protect_hooks(struct builder *builder, const char *folder)
{
    builder_reserve(builder, folder, RUNS, (struct placeholder){PLACEHOLDER_FOLDER, NULL});
    string_list links = builder_list(builder, folder, DT_LNK);
    VEC_EACH (link, &links)
        builder_reserve(builder, *link, RUNS, (struct placeholder){PLACEHOLDER_SOCKET, NULL});
}

/* Protects the files that `first` includes, under any condition, and collects core.hooksPath. */
static void follow_settings(struct builder *builder, const char *first, bool protect,
                            string_list *hooks)
{
    struct arena *arena = builder->arena;
    string_list files = {0};

    VEC_PUSH(arena, &files, first);
    for (size_t i = 0; i < files.count && files.count <= INCLUDE_LIMIT; i++) {
        const char *file = files.items[i];
        const char *text = io_read_file(arena, AT_FDCWD, file, GIT_CONFIG_LIMIT, NULL);
        if (!text && errno == EFBIG)
            builder_fail(builder, "%s is larger than %d MiB, too large to check", file,
                         GIT_CONFIG_LIMIT >> 20);
        git_settings settings = git_config_parse(arena, text ? text : "");
        VEC_EACH (setting, &settings) {
            if (!setting->value[0])
                continue;
            if (!strcmp(setting->section, "core") && !strcmp(setting->key, "hookspath"))
                VEC_PUSH(arena, hooks, setting->value);
            if (strncmp(setting->section, "include", 7) != 0 || strcmp(setting->key, "path") != 0)
                continue;
            const char *included = setting_path(builder, path_parent(arena, file), setting->value);
            if (protect)
                builder_reserve(builder, included, OBEYS, no_settings);
            if (!contains(&files, included))
                VEC_PUSH(arena, &files, included);
        }
    }
    if (files.count > INCLUDE_LIMIT)
        builder_fail(builder, "%s includes more than %d files, too many to check", first,
                     INCLUDE_LIMIT);
}

/* `start` is where git runs hooks, and so what a relative core.hooksPath starts from. */
static void protect_hook_paths(struct builder *builder, const string_list *hooks, const char *start)
{
    VEC_EACH (value, hooks)
        if (start || (*value)[0] == '/' || (*value)[0] == '~')
            protect_hooks(builder, setting_path(builder, start ? start : "/", *value));
}

static void protect_settings(struct builder *builder, const char *file, const char *start)
{
    bool protect = !builder->policy->allow_git_config.on;
    string_list hooks = {0};

    if (protect)
        builder_restrict(
            builder, (struct rule){.kind = RULE_PROTECT,
                                   .path = file,
                                   .reason = OBEYS,
                                   .placeholder = no_settings,
                                   .lock_note = arena_printf(builder->arena,
                                                             "blocked a change to %s: " OBEYS
                                                             "; make the change outside, or set "
                                                             "filesystem.allowGitConfig",
                                                             file)});
    follow_settings(builder, file, protect, &hooks);
    protect_hook_paths(builder, &hooks, start);
}

/* What each worktree has for itself, the main one included. */
static void protect_own_files(struct builder *builder, const char *folder, const char *start)
{
    struct arena *arena = builder->arena;

    builder_reserve(builder, path_join(arena, folder, "commondir"), POINTS, same_folder);
    builder_protect(builder, path_join(arena, folder, "gitdir"), POINTS);
    protect_settings(builder, path_join(arena, folder, "config.worktree"), start);
}

static void protect_worktrees(struct builder *builder, const char *common)
{
    const char *all = path_join(builder->arena, common, "worktrees");
    string_list folders = builder_list(builder, all, DT_DIR);
    struct rule seal = {.kind = RULE_SEAL, .path = all, .reason = POINTS};

    if (folders.count > WORKTREE_LIMIT) {
        builder_restrict(builder, seal);
        return;
    }
    VEC_EACH (folder, &folders) {
        const char *dot_git = git_read_pointer(builder->arena, *folder, "gitdir", "");
        protect_own_files(builder, *folder, NULL);
        if (!dot_git)
            continue;
        if (!strcmp(path_name(dot_git), ".git"))
            builder_protect(builder, dot_git, POINTS);
        /* Inside, a worktree in the host's /tmp seems to be gone, and git would prune it. */
        seal.path = *folder;
        if (path_within(dot_git, "/tmp") && !grants_cover(builder, dot_git) &&
            access(dot_git, F_OK) == 0)
            builder_add(builder, seal);
    }
}

static void protect_common(struct builder *builder, const char *common, const char *start,
                           int depth);

/* A submodule's name may hold slashes, so its git directory can lie at any depth. */
static void protect_modules(struct builder *builder, const char *folder, int depth)
{
    string_list folders = builder_list(builder, folder, DT_DIR);

    if (depth > MODULE_DEPTH) {
        builder_protect(builder, folder, POINTS);
        return;
    }
    VEC_EACH (module, &folders) {
        /* Its config cannot be removed from inside, as its HEAD can. */
        struct stat info;
        if (git_is_directory(AT_FDCWD, *module) ||
            (lstat(path_join(builder->arena, *module, "config"), &info) == 0 &&
             !S_ISDIR(info.st_mode)))
            protect_common(builder, *module, NULL, depth + 1);
        else
            protect_modules(builder, *module, depth + 1);
    }
}

static void protect_common(struct builder *builder, const char *common, const char *start,
                           int depth)
{
    struct arena *arena = builder->arena;

    protect_settings(builder, path_join(arena, common, "config"), start);
    if (contains(&builder->git_folders, common))
        return;
    VEC_PUSH(arena, &builder->git_folders, common);
    protect_own_files(builder, common, start);
    protect_hooks(builder, path_join(arena, common, "hooks"));
    if (!grants_touch(builder, common))
        return;
    protect_worktrees(builder, common);
    protect_modules(builder, path_join(arena, common, "modules"), depth);
}

static void protect_work_tree(struct builder *builder, const struct repository *found)
{
    struct arena *arena = builder->arena;
    const char *pointer = git_read_pointer(arena, found->top, ".git", "gitdir: ");

    if (pointer)
        builder_restrict(builder,
                         (struct rule){.kind = RULE_PIN, .path = pointer, .reason = POINTS});
    if (strcmp(found->folder, found->common) != 0) {
        protect_own_files(builder, found->folder, found->top);
        if (found->linked_back && grants_touch(builder, found->top))
            builder_add(builder, (struct rule){
                                     .kind = RULE_UNSEAL, .path = found->folder, .reason = POINTS});
    }
    protect_common(builder, found->common, found->top, 0);
    protect_hook_paths(builder, &builder->global_hooks, found->top);
    VEC_PUSH(arena, &builder->repositories, *found);
}

bool git_protect(struct builder *builder, const char *folder)
{
    const char *dot_git = path_join(builder->arena, folder, ".git");
    struct repository found;
    struct stat info;

    if (lstat(dot_git, &info) < 0 && errno != EACCES) {
        if (!git_is_directory(AT_FDCWD, folder))
            return false;
        protect_common(builder, folder, folder, 0);
        return true;
    }
    VEC_EACH (known, &builder->repositories)
        if (!strcmp(known->top, folder))
            return true;
    bool is_folder = resolve_folder(builder->arena, dot_git) != NULL;
    builder_restrict(
        builder,
        (struct rule){.kind = is_folder ? RULE_PIN : RULE_PROTECT,
                      .path = dot_git,
                      .reason = POINTS,
                      .placeholder = {is_folder ? PLACEHOLDER_NONE : PLACEHOLDER_SOCKET, NULL}});
    if (git_repository_at(&found, builder->arena, folder))
        protect_work_tree(builder, &found);
    return true;
}

void git_protect_global(struct builder *builder)
{
    string_list files = builder_home_paths(builder, ".config/git/config");
    const char *chosen = builder_variable(builder, "GIT_CONFIG_GLOBAL");

    VEC_EACH (home, &builder->homes)
        VEC_PUSH(builder->arena, &files, path_join(builder->arena, *home, ".gitconfig"));
    VEC_PUSH(builder->arena, &files, "/etc/gitconfig");
    if (chosen && chosen[0] == '/')
        VEC_PUSH(builder->arena, &files, chosen);
    VEC_EACH (file, &files) {
        builder_protect(builder, *file, OBEYS);
        follow_settings(builder, *file, true, &builder->global_hooks);
    }
    protect_hook_paths(builder, &builder->global_hooks, NULL);
}
