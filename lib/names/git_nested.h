/*
 * What the repositories below a project point to: their core.hooksPath, the files that their
 * settings include, and the targets of their hooks that are links. No plan can list these, as a
 * command may move a repository, so each write asks the repositories above it.
 */
#pragma once

#include "lib/names/names.h"

/* What the repositories above one path point to. It is the same for all names in a folder. */
struct git_named {
    name_rules rules;
    string_list shut; /* what a command may have closed, and could open again afterwards */
};

struct git_named git_named_above(struct arena *arena, const struct names *names, const char *path);

/*
 * The rule against a change to the path, or NULL. `carries` is for a link or a moved folder, which
 * can bring in names below it.
 */
const struct name_rule *git_named_rule(struct arena *arena, const struct names *names,
                                       const struct git_named *named, const char *path,
                                       bool carries);

/* Both of the above. */
const struct name_rule *git_judge_named(struct arena *arena, const struct names *names,
                                        const char *path, bool carries);

/* Whether a folder, or a link on the way, is at `hooks`, a path from `top` to somewhere in it. */
bool git_may_hold_hooks(struct arena *arena, const char *top, const char *hooks);

/*
 * With a relative core.hooksPath, each worktree has hooks of its own. A command must not choose
 * them, so a folder becomes a worktree only while it has none, and its first checkout may only
 * copy those of a work tree that is there already.
 */
bool git_pointer_adopts_hooks(struct arena *arena, const struct names *names, const char *top,
                              const char *text);

struct git_worktree_hook {
    const char *top;    /* the worktree; NULL if the path is not in or above the hooks of one */
    string_list models; /* the paths of which it may be a copy */
};

struct git_worktree_hook git_worktree_hook(struct arena *arena, const struct names *names,
                                           const char *path);

/* The path that the file `folder`/`name` holds after `prefix`, made absolute; else NULL. */
const char *git_follow_pointer(struct arena *arena, const char *folder, const char *name,
                               const char *prefix);
