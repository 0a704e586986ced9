/* Which folders git takes for a git directory. These functions look at the file system. */
#pragma once

#include "lib/names/names.h"

/* What cannot be looked at may be there. */
bool git_may_have(struct arena *arena, const char *folder, const char *name);

/*
 * As git's is_git_directory, but a folder that worktrees share needs no HEAD of its own. `coming`
 * is a name that is about to be made, or NULL.
 */
bool git_has_markers(struct arena *arena, const char *folder, const char *coming);

/* Whether it is the git directory of a linked worktree. */
bool git_is_worktree(struct arena *arena, const struct names *names, const char *folder);

/* Whether the path is a git directory by its place alone, whatever it holds. */
bool git_is_folder_by_name(struct arena *arena, const struct names *names, const char *path);

bool git_is_folder(struct arena *arena, const struct names *names, const char *folder);

/* The outermost git directory whose folder `name` is or holds the path; or NULL. */
const char *git_folder_above(struct arena *arena, const struct names *names, const char *path,
                             const char *name);
