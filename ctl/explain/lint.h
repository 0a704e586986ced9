/* What is written in a valid policy and has no effect, or not the one that its author expects. */
#pragma once

#include "ctl/subjects.h"

/* Ready for use once it has an arena. */
struct lint {
    struct arena *arena;
    const char *assumed_user; /* these are taken to exist, as on a machine that only tests */
    string_list assumed_groups;
    bool lone_file;       /* it may be for accounts that are yet to be made */
    string_list warnings; /* each once */
};

void lint_warn(struct lint *lint, const char *warning);

/* Judges one resolved policy by itself. */
void lint_policy(struct lint *lint, const struct policy *policy);

/* Names the users and groups of entries that can match nobody. */
void lint_entries(struct lint *lint, const account_rule_list *entries);

/*
 * Judges the managed files that were read from `folder`, for every account or for `only` one.
 * Fails if they are not valid.
 */
bool lint_managed(struct lint *lint, const policy_documents *documents, const char *folder,
                  const struct policy_account *only, struct error *err);
