/* Finds a repository's folders, taking nothing on trust that a command could have written. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

enum {
    GIT_CONFIG_LIMIT = 4 << 20,
    GIT_BUDGET = 128 << 20 /* for the settings and pointers of all repositories of one plan */
};

struct builder;

struct repository {
    const char *top;    /* the folder that holds .git */
    const char *tree;   /* the same, unless core.worktree is known to name another */
    const char *folder; /* the git directory */
    const char *common; /* the one that its worktrees share */
    bool linked_back;   /* the git directory agrees that it belongs to `top` */
};

/*
 * A command can make git's files large and many at no cost, by holes and hard links. So the work
 * that they cause is counted, in bytes. Past GIT_BUDGET the plan fails, and this returns false.
 */
bool git_spend(struct builder *builder, const char *path, size_t cost);

/* io_read_file within that budget. */
char *git_read_file(struct builder *builder, const char *path, size_t limit);

/* Whether the folder has the names by which git knows a git directory. */
bool git_is_directory(struct builder *builder, const char *folder);

/* The repository that `top`/.git is or points to. All paths are real. */
bool git_repository_at(struct repository *found, struct builder *builder, const char *top);

/* The path that the file `folder`/`name` holds after `prefix`, made absolute; else NULL. */
const char *git_read_pointer(struct builder *builder, const char *folder, const char *name,
                             const char *prefix);
