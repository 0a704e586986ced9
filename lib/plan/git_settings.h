/* Protects git's files of settings and what they point to. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* For git_spend: what it takes to follow a path that settings name. */
enum {
    GIT_LOOKUP_COST = 2 << 10
};

/* What one file of settings says, with those that it includes. */
struct git_facts {
    string_list hooks;     /* core.hooksPath, as written */
    string_list modules;   /* the names of submodules */
    string_list templates; /* init.templateDir, as written */
    const char *worktree;  /* core.worktree, as written; or NULL */
};

/* Reads a repository's settings. Protects what they include, unless allowGitConfig is set. */
struct git_facts git_protect_settings(struct builder *builder, const char *folder,
                                      const char *name);

/* `start` is where git runs hooks, and so what a relative core.hooksPath starts from; or NULL. */
void git_protect_hook_paths(struct builder *builder, const string_list *hooks, const char *start);

/*
 * For a repository below a project: protects what it points to outside itself. The guard finds the
 * rest, and lets that be removed with the repository.
 */
void git_protect_beside(struct builder *builder, const char *top);

/*
 * For a path that tells what else to protect, after EACCES. Fails the plan if a command could have
 * brought that about.
 */
void git_note_shut(struct builder *builder, const char *path);
