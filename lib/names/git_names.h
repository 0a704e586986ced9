/*
 * git's names, which are protected at any depth because git outside enters nested repositories by
 * itself. What a name means depends on its folder, so these functions look at the file system.
 *
 * They uphold one rule: a folder that git would take for a git directory holds nothing that a
 * command chose and git would run. So a change to such a folder's files is checked, and so is a
 * whole folder at the moment when it becomes one.
 */
#pragma once

#include "lib/names/list.h"

#define REASON_GIT_RUNS PROTECTED "git outside would run it"
#define REASON_GIT_OBEYS PROTECTED "git outside takes commands from it"
#define REASON_GIT_POINTS PROTECTED "it tells git where its settings and hooks are"

enum {
    GIT_FILE_LIMIT = 4 << 20 /* of a file that is checked */
};

/* What `git worktree add` writes in commondir, and all that a command may. */
#define GIT_COMMONDIR_TEXT "../..\n"

enum git_role {
    GIT_PLAIN,
    /* Files that may be written if their content passes git_check_content. */
    GIT_CONFIG,  /* config and config.worktree */
    GIT_DOT_GIT, /* a .git that is a file; as a folder it is a git directory */
    GIT_COMMONDIR,
    GIT_TODO,     /* the steps that a rebase has left */
    GIT_STRATEGY, /* the merge strategy of a rebase or cherry-pick */
    GIT_HOOK,
    GIT_BACK_POINTER, /* a worktree's gitdir */
    /* Names that are judged without their content. */
    GIT_OLD_REMOTE, /* in "remotes" or "branches", where git still looks for a remote's URL */
    GIT_FOLDER,     /* holds such files, so it is neither a link nor moved there */
    GIT_MODULE,     /* at or below "modules", where a submodule's git directory must stay */
    /* Their content is checked too. The history stores these numbers, so new ones go last. */
    GIT_ALTERNATES, /* lists the stores of other repositories, in which git outside runs too */
    GIT_SUBMODULES, /* a project's .gitmodules, when git saves it as it does settings */
    GIT_RERERE,     /* MERGE_RR: the next commit copies each file that it lists, wherever that is */
};

struct git_name {
    enum git_role role;
    const char *path;
    const char *folder; /* the git directory */
    const char *file;   /* `path`, or for "config.lock" the file that git will rename it to */
    const char *reason;
};

/* By its text alone: false if git_name_of and the git_check functions would find nothing. */
bool git_may_concern(const char *path);

struct git_name git_name_of(struct arena *arena, const struct names *names, const char *path);

bool git_role_has_content(enum git_role role);

/*
 * Why the file may not hold `*text` in the place of `before`, or NULL if it may. For GIT_TODO and
 * GIT_RERERE it sets `*text` to what is to be saved instead.
 */
const char *git_check_content(struct arena *arena, const struct names *names,
                              const struct git_name *name, const char *before, const char **text);

/*
 * Why `folder` may not become a git directory, or NULL. Adds its files of settings to `checked`,
 * path and text in turn: the caller must save them anew, as a command may hold them open.
 */
const char *git_check_folder(struct arena *arena, const struct names *names, const char *folder,
                             string_list *checked);

/* The same for the folder of the absent `path`, if to make that would complete a git directory. */
const char *git_check_marker(struct arena *arena, const struct names *names, const char *path,
                             bool carries, string_list *checked);

/* Why no file or link may have this name, wherever it is; or NULL. */
const char *git_check_hook_name(const struct names *names, const char *path);

/* Whether the folder holds a commondir, which would point elsewhere if the folder moved. */
bool git_is_anchored(struct arena *arena, const char *folder);

/* What a program other than git is told when it writes `path`: a reason, or NULL if it may. */
const char *git_judge_write(struct arena *arena, const struct names *names, const char *path);
