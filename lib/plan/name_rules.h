/* Fills in the plan's names, which the guard enforces. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* For the path as it is, which must be real up to its last part. */
void name_rules_add(struct builder *builder, enum name_kind kind, const char *path,
                    const char *reason);

/*
 * Protects where `path` leads, and each link on the way. Returns the real path, or NULL if there is
 * no way to it.
 */
const char *name_rules_protect(struct builder *builder, enum name_kind kind, const char *path,
                               const char *reason);

/* The same for a folder and for the links in it. */
void name_rules_protect_folder(struct builder *builder, enum name_kind kind, const char *path,
                               const char *reason);

/* For an entry of policy, from `base`: also for what it will come to match. */
void name_rules_add_entry(struct builder *builder, enum name_kind kind, const char *base,
                          const char *entry, const char *reason);

/* Once the steps are final: takes in the rules that forbid writing or moving, and sorts all. */
void name_rules_finish(struct builder *builder);
