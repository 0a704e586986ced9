#include "lib/names/git_links.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/names/git_folders.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Any other folder in a git directory may be a work tree, which needs its links. */
static const char *const own_folders[] = {"objects",
                                          "refs",
                                          "logs",
                                          "info",
                                          "reftable",
                                          "worktrees",
                                          "modules",
                                          "rebase-merge",
                                          "rebase-apply",
                                          "sequencer",
                                          "rr-cache",
                                          "lfs",
                                          "notes_merge_worktree",
                                          "lost-found"};

static bool is_own(const char *part)
{
    return name_is_one_of(part, own_folders, COUNT_OF(own_folders));
}

/* Whether the part after `slash` lies in a git directory, or would complete one. */
static bool is_in_git_folder(struct arena *arena, const struct names *names, const char *path,
                             const char *slash)
{
    const char *folder = slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));

    return git_is_folder_by_name(arena, names, folder) || git_has_markers(arena, folder, slash + 1);
}

static bool is_in_own_folder(struct arena *arena, const struct names *names, const char *path)
{
    for (const char *at = path; (at = strchr(at + 1, '/'));)
        if (is_own(at + 1) && is_in_git_folder(arena, names, path, at))
            return true;
    return false;
}

/* What cannot be listed may hold one. */
static bool holds_link(struct arena *arena, const char *folder, bool in_any_folder)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, O_NOFOLLOW);

    if (!dir)
        return errno != ENOENT && errno != ENOTDIR;
    for (struct dirent *entry; (entry = io_next_entry(dir));)
        if (entry->d_type == DT_LNK ||
            (entry->d_type == DT_DIR && (in_any_folder || is_own(entry->d_name)) &&
             holds_link(arena, path_join(arena, folder, entry->d_name), true)))
            return true;
    return errno != 0;
}

/* `git init` learns whether links work by making "tXXXXXX". No file of git's has such a name. */
static bool is_probe(const char *name, const char *text)
{
    return name[0] == 't' && strlen(name) == strlen("tXXXXXX") && text && !strcmp(text, "testing");
}

bool git_follows_link(struct arena *arena, const struct names *names, const char *path,
                      const char *text)
{
    const char *name = path_name(path);

    return !is_probe(name, text) &&
           (is_in_git_folder(arena, names, path, name - 1) || is_in_own_folder(arena, names, path));
}

bool git_brings_link(struct arena *arena, const struct names *names, const char *from,
                     const char *path)
{
    return is_in_own_folder(arena, names, path) && holds_link(arena, from, true);
}

bool git_has_link(struct arena *arena, const char *folder)
{
    return holds_link(arena, folder, false);
}
