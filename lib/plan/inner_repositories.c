/*
 * Finds the repositories below a working folder, down to protectDepth. Their settings may hold
 * secrets, which must be cleaned as those of the workspace are, and may name hooks beside them.
 */
#include "lib/base/path.h"
#include "lib/plan/git_settings.h"
#include "lib/plan/logins.h"
#include "lib/plan/parts.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

enum {
    CONFIG_LIMIT = 256 << 10 /* there may be thousands of repositories */
};

static void search(struct builder *builder, const char *folder, int depth)
{
    struct glob_result result;

    recorder_find(builder->recorder, &result, builder->arena, &builder->listings, folder, ".git",
                  depth);
    VEC_EACH (match, &result.matches)
        VEC_PUSH(builder->arena, &builder->basis->inner_repositories,
                 path_parent(builder->arena, *match));
}

static void check_config(struct builder *builder, const char *top)
{
    const char *path = path_join(builder->arena, top, ".git/config");
    struct arena scratch = {0};
    const char *text = recorder_read(builder->recorder, &scratch, path, CONFIG_LIMIT, NULL);
    int cause = text ? 0 : errno;

    /* git would write a cleaned copy back over settings that it may change. */
    if (builder->policy->default_credentials.on && !builder->policy->allow_git_config.on &&
        (text ? logins_are_in_git(text) : cause == EFBIG))
        VEC_PUSH(builder->arena, &builder->mixed_git_files, path);
    /* Few have include.path, core.hooksPath, a link for a hook, or a file for .git. */
    if (cause == ENOTDIR || (text && strcasestr(text, "path")) ||
        builder_list(builder, path_join(builder->arena, top, ".git/hooks"), DT_LNK).count)
        git_protect_beside(builder, top);
    arena_free(&scratch);
}

void inner_repositories_find(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    int depth = (int)policy->protect_depth.value;

    /* Between calls, a new repository may be a clone that has yet to finish writing its config. */
    VEC_EACH (grant, &builder->grants)
        if (grant->project && depth && !builder->basis->is_review) {
            search(builder, grant->found.path, depth);
            search(builder, path_join(builder->arena, grant->found.path, ".claude/worktrees"), 1);
        }
    VEC_EACH (top, &builder->basis->inner_repositories)
        check_config(builder, *top);
}
