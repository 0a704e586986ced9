#include "lib/names/git_folders.h"

#include "lib/base/path.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* The slash before the next part of the path that is `name`, from `at` on; or NULL. */
static const char *find_part(const char *at, const char *name)
{
    for (; (at = strchr(at, '/')); at++)
        if (name_is(at + 1, name))
            return at;
    return NULL;
}

bool git_may_have(struct arena *arena, const char *folder, const char *name)
{
    struct stat info;

    return lstat(path_join(arena, folder, name), &info) == 0 ||
           (errno != ENOENT && errno != ENOTDIR);
}

static bool has(struct arena *arena, const char *folder, const char *name, const char *coming)
{
    return (coming && name_is(coming, strcmp(name, "HEAD") ? name : "head")) ||
           git_may_have(arena, folder, name);
}

bool git_has_markers(struct arena *arena, const char *folder, const char *coming)
{
    bool has_head = has(arena, folder, "HEAD", coming);

    return (has_head && has(arena, folder, "commondir", coming)) ||
           ((has_head || has(arena, folder, "worktrees", coming)) &&
            has(arena, folder, "objects", coming) && has(arena, folder, "refs", coming));
}

bool git_is_worktree(struct arena *arena, const struct names *names, const char *folder)
{
    const char *all = path_parent(arena, folder);

    if (!name_is(path_name(all), "worktrees"))
        return false;
    const char *common = path_parent(arena, all);
    return name_is(path_name(common), ".git") || string_list_has(&names->repositories, common) ||
           git_has_markers(arena, common, NULL);
}

bool git_is_folder_by_name(struct arena *arena, const struct names *names, const char *path)
{
    return name_is(path_name(path), ".git") || string_list_has(&names->repositories, path) ||
           git_is_worktree(arena, names, path);
}

bool git_is_folder(struct arena *arena, const struct names *names, const char *folder)
{
    return git_is_folder_by_name(arena, names, folder) || git_has_markers(arena, folder, NULL);
}

const char *git_folder_above(struct arena *arena, const struct names *names, const char *path,
                             const char *name)
{
    for (const char *at = path; (at = find_part(at, name)); at++) {
        const char *folder = at == path ? "/" : arena_strndup(arena, path, (size_t)(at - path));
        if (git_is_folder(arena, names, folder))
            return folder;
    }
    return NULL;
}
