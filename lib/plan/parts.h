/* The parts of planning, by file; planner.c has their order. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"
#include "lib/plan/masker.h"

/* account.c: sets `account`, `group` and `homes`, or leaves a question open. */
void account_identify(struct builder *builder);

/* workspace.c: sets `workspace` and `anchor`, and grants the working folders. */
void workspace_choose(struct builder *builder);

/* grants.c: these return the real path, or NULL if nothing is there to grant. */
const char *grants_add(struct builder *builder, enum rule_kind kind, const char *path,
                       const char *reason);
const char *grants_offer(struct builder *builder, struct grant grant, const char *path);
/* Makes the folder if it is absent. */
const char *grants_offer_folder(struct builder *builder, struct grant grant, const char *path);
/* Makes a folder for the sandbox's own use, and grants nothing. */
const char *grants_make_folder(struct builder *builder, const char *path);
bool grant_writes(const struct grant *grant);
/* A grant that reaches as far as one from `origin` may. */
struct grant grant_from(const struct builder *builder, const struct origin *origin, bool writes,
                        const char *reason);
/* Drops the grants that a command could have redirected, and makes rules of the rest. */
void grants_settle(struct builder *builder);

/* entries.c: the paths that policy lists. */
void entries_grant(struct builder *builder);
void entries_grant_sockets(struct builder *builder);
void entries_deny(struct builder *builder);
/* Splits off the folder that an entry starts from, and returns it. */
const char *entries_base(struct builder *builder, const char **entry);
/* The same for an entry that may be relative to its origin's folder. */
const char *entries_start(struct builder *builder, const char **entry, const struct origin *origin);
/* Where a path of the policy is, before any link in it is followed. */
const char *entries_locate(struct builder *builder, const char *path, const struct origin *origin);

/* default_deny.c: in this order; the first before any grant, the last once there are steps. */
void default_deny_apply(struct builder *builder);
void default_deny_show_essentials(struct builder *builder);
/* The current folder and the home exist inside, if only as empty ones. */
void default_deny_leave_folders(struct builder *builder);

/* ecosystems.c: shows toolchains in trees that are denied by default. */
void ecosystems_show_tools(struct builder *builder);

/* history.c */
void history_hide(struct builder *builder);

/* protected.c: the names that tools outside would run or obey. */
void protected_add(struct builder *builder);

/* git.c */
void git_grant(struct builder *builder);
/*
 * Protects the repository whose work tree or git directory is `folder`; false if there is none.
 * One that is not kept lies within a project, and may be removed.
 */
bool git_protect(struct builder *builder, const char *folder, bool is_kept);

/* git_settings.c: protects what the user's and the system's git settings point to. */
void git_protect_global(struct builder *builder);

/* git_covers.c: from the plan's steps, adds the rules that keep git from staging a cover. */
void git_covers_add(struct builder *builder);

/* inner_repositories.c: fills in that list of the basis, and adds to `mixed_git_files`. */
void inner_repositories_find(struct builder *builder);

/* credentials.c */
void credentials_hide_files(struct builder *builder);

/* masks.c: gathers the real values, tells if a proxy is needed for them, and plans its answers. */
void masks_gather(struct builder *builder);
const mask_values *masks_wanted(struct builder *builder);
void masks_apply(struct builder *builder, const mask_values *masked);
void masks_set_variables(struct builder *builder);
/* Once the steps are final, tells those for the files of trust which form they have. */
void trust_set_forms(struct builder *builder);

/* startup*.c: reads the start-up files, before masks_gather. These others need that done. */
void startup_read(struct builder *builder);
void startup_free(struct builder *builder);
/* Has one more shell script shown without the values that policy removes. */
void startup_clean_file(struct builder *builder, const char *path);
/* Whether `path` was read as one of them, and sets a variable that is removed. */
bool startup_cleans(const struct builder *builder, const char *path);
/* The variables that start-up files set, some more than once. */
string_list startup_names(struct builder *builder);
/* Each value that start-up files may give a variable, as far as it can be known. */
string_list startup_values(struct builder *builder, const char *name);
/* The one value that they give a masked variable, where no command can have chosen it; or NULL. */
const char *startup_real_value(struct builder *builder, const char *name);
/* startup_cover.c: from the plan's steps, covers those of the files that show and hold a removed
 * value. */
void startup_cover(struct builder *builder);
/* After all other covers: has the files that hold none show as copies too. */
void startup_copy_clean(struct builder *builder);

/* system.c: /dev, /proc, /tmp, and the files that a user namespace would spoil. */
void system_add(struct builder *builder);
/* Once the steps are final, fills in the sandbox's copy of its policy. */
void system_fill_snapshot(struct builder *builder);

/* devices.c: after system_add. */
void devices_add(struct builder *builder);

/* resolver.c: has every resolver inside ask the proxy. */
void resolver_add(struct builder *builder);
/* What a hosts file or an nsswitch.conf must hold inside, or NULL if it will do as it is. */
const char *resolver_edit_hosts(struct arena *arena, const char *text);
const char *resolver_edit_switch(struct arena *arena, const char *text);

/* network.c: the ports of localhost that cross, either way. */
void network_plan_ports(struct builder *builder);

/* environment.c */
void environment_build(struct builder *builder);

/* copies.c: once all other covers are known. */
void copies_hide(struct builder *builder);
