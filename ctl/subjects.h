/* The accounts for which managed policy is worked out: real ones, and stand-ins for a group. */
#pragma once

#include "lib/policy/check_file.h"
#include "lib/policy/load.h"

struct subject {
    const char *label; /* "agent", "group team-web" or "all others" */
    struct policy_account account;
};

typedef VEC(struct subject) subject_list;

/*
 * The account as the daemon sees it, or would after `sbxctl enroll`. A name that the system does
 * not know stands for a new login account.
 */
struct policy_account subject_account(struct arena *arena, const char *name);

/* That account's policy by the installed files. Fails if they are not valid. */
bool subject_load(struct policy *policy, struct arena *arena, const char *name);

/* One for each enrolled account, for each user and group that an entry names, and for the rest. */
subject_list subjects_find(struct arena *arena, const account_rule_list *entries);
