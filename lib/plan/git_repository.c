#include "lib/plan/git_repository.h"

#include "lib/base/path.h"
#include "lib/git/config.h"
#include "lib/plan/builder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    POINTER_LIMIT = 1 << 20 /* git's own */
};

bool git_spend(struct builder *builder, const char *path, size_t cost)
{
    builder->git_spent += cost;
    if (builder->git_spent > GIT_BUDGET)
        builder_fail(builder,
                     "git's settings and pointers here are too large or too many to check, with "
                     "%s; remove some outside the sandbox",
                     path);
    return !builder->failed;
}

char *git_read_file(struct builder *builder, const char *path, size_t limit)
{
    size_t length = 0;

    errno = ECANCELED;
    char *text = builder->failed ? NULL : builder_read(builder, path, limit, &length);
    return text && git_spend(builder, path, length) ? text : NULL;
}

static bool has(struct builder *builder, const char *folder, const char *name)
{
    return builder_stat(builder, path_join(builder->arena, folder, name), NULL,
                        AT_SYMLINK_NOFOLLOW);
}

bool git_is_directory(struct builder *builder, const char *folder)
{
    return has(builder, folder, "HEAD") &&
           ((has(builder, folder, "objects") && has(builder, folder, "refs")) ||
            has(builder, folder, "commondir"));
}

const char *git_read_pointer(struct builder *builder, const char *folder, const char *name,
                             const char *prefix)
{
    struct arena *arena = builder->arena;
    const char *text = git_read_file(builder, path_join(arena, folder, name), POINTER_LIMIT);
    const char *target = git_pointer_parse(arena, text, prefix);

    return target ? path_join(arena, folder, target) : NULL;
}

static bool leads_to(struct builder *builder, const char *path, const char *folder)
{
    const char *real = builder_folder(builder, path);

    return real && !strcmp(real, folder);
}

/* A linked worktree's git directory lies in the common one, and names the .git file. */
static bool is_linked_worktree(struct builder *builder, const struct repository *found)
{
    struct arena *arena = builder->arena;
    const char *back = git_read_pointer(builder, found->folder, "gitdir", "");

    return !strcmp(path_parent(arena, found->folder),
                   path_join(arena, found->common, "worktrees")) &&
           back && !strcmp(path_name(back), ".git") &&
           leads_to(builder, path_parent(arena, back), found->top);
}

/* A submodule's git directory names its work tree in core.worktree. */
static bool is_submodule(struct builder *builder, const struct repository *found)
{
    struct arena *arena = builder->arena;
    const char *text =
        git_read_file(builder, path_join(arena, found->folder, "config"), GIT_CONFIG_LIMIT);
    git_settings settings = git_config_parse(arena, text ? text : "");

    VEC_EACH (setting, &settings)
        if (git_setting_is(setting, "core", "worktree") &&
            leads_to(builder, path_join(arena, found->folder, setting->value), found->top))
            return true;
    return false;
}

bool git_repository_at(struct repository *found, struct builder *builder, const char *top)
{
    struct arena *arena = builder->arena;
    const char *dot_git = path_join(arena, top, ".git");
    const char *pointer = git_read_pointer(builder, top, ".git", "gitdir: ");

    *found = (struct repository){
        .top = top, .tree = top, .folder = builder_folder(builder, pointer ? pointer : dot_git)};
    if (!found->folder)
        return false;
    const char *common = git_read_pointer(builder, found->folder, "commondir", "");
    found->common = common ? builder_folder(builder, common) : NULL;
    if (!found->common)
        found->common = found->folder;

    if (strcmp(found->common, found->folder) != 0)
        found->linked_back = is_linked_worktree(builder, found);
    else
        found->linked_back = !strcmp(found->folder, dot_git) || is_submodule(builder, found);
    found->linked_back &= git_is_directory(builder, found->common);
    return true;
}
