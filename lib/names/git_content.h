/* Which content of git's own files cannot make git run a program. Pure functions of text. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/* What core.worktree may say. All zero but for a submodule's git directory. */
struct git_module {
    size_t depth;     /* how far it lies below the folder that holds the superproject's */
    const char *tree; /* a value that is known to lead to its work tree, or NULL */
};

/* The first key that is added, changed or removed and is not harmless, as "core.pager"; or NULL. */
const char *git_config_harm(struct arena *arena, const char *before, const char *text,
                            struct git_module module);

/* Whether a list of paths, one on each line, has one that fails route_is_safe. */
bool git_paths_harm(struct arena *arena, const char *text);

/* A rebase's list of steps, in which each new "exec" line runs only inside a sandbox. */
const char *git_todo_disarm(struct arena *arena, const char *before, const char *text);

/* Whether the state of a rebase or cherry-pick names a merge strategy by a path. */
bool git_strategy_harms(struct arena *arena, const char *text, bool is_config);

/* Whether the text is the hook that Git LFS installs under that name. */
bool git_hook_is_lfs(struct arena *arena, const char *name, const char *text);
