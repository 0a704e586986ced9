/* The parts of plan_build, by file. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* workspace.c: sets `workspace` and `anchor`, and grants the working folders. */
void workspace_choose(struct builder *builder);
/* Whether a folder is too wide to be writable unless policy names it, as the home is. */
bool workspace_too_wide(const struct builder *builder, const char *folder);

/* grants.c: returns the real path, or NULL if nothing is there to grant. */
const char *grants_add(struct builder *builder, enum rule_kind kind, const char *path,
                       const char *reason, bool project);
bool grant_writes(const struct grant *grant);
/* The kind of rule for a write that policy grants from `origin`. */
enum rule_kind grants_write_kind(const struct builder *builder, const struct origin *origin);
/* Drops the grants that a command could have redirected, and makes rules of the rest. */
void grants_settle(struct builder *builder);
/* Whether `path` lies in a tree granted for writing; whether such a tree holds it or lies in it. */
bool grants_cover(const struct builder *builder, const char *path);
bool grants_touch(const struct builder *builder, const char *path);

/* entries.c: the paths that policy lists. */
void entries_grant(struct builder *builder);
void entries_deny(struct builder *builder);
/* Splits off the folder that an entry starts from, and returns it. */
const char *entries_base(struct builder *builder, const char **entry);
/* The same for an entry that may be relative to its origin's folder. */
const char *entries_start(struct builder *builder, const char **entry, const struct origin *origin);

/* caches.c */
void caches_grant(struct builder *builder);
void caches_set_variables(struct builder *builder);

/* protected.c: the names that tools outside would run or obey. */
void protected_add(struct builder *builder);

/* git.c */
void git_grant(struct builder *builder);
/* Protects the repository whose work tree or git directory is `folder`; false if there is none. */
bool git_protect(struct builder *builder, const char *folder);
/* Protects what the user's and the system's git settings point to. */
void git_protect_global(struct builder *builder);

/* git_covers.c: from the plan's steps, adds the rules that keep git from staging a cover. */
void git_covers_add(struct builder *builder);

/* credentials.c */
void credentials_hide_files(struct builder *builder);

/* masks.c: after all that policy denies, has the masks made and adds their rules. */
void masks_add(struct builder *builder);
void masks_set_variables(struct builder *builder);

/* masks_files.c: once the steps are final, puts the masked texts in their covers. */
void masks_cover(struct builder *builder);

/* system.c: /dev, /proc, /tmp, and the files that a user namespace would spoil. */
void system_add(struct builder *builder);

/* environment.c */
void environment_build(struct builder *builder);
