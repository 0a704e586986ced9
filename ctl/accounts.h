/* Every account that sbxsh has to do with on this host, and whether it can log in. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

enum account_state {
    ACCOUNT_ENROLLED,
    ACCOUNT_PENDING, /* an enrolled group's member, which its first login will enrol */
    ACCOUNT_REFUSED,
    ACCOUNT_GONE, /* enrolled, and unknown to the system */
    ACCOUNT_STATES,
};

struct listed_account {
    const char *name;
    uid_t uid;
    bool keep_shell;
    const char *group; /* that brought it in, or NULL */
    enum account_state state;
    const char *note; /* why, or NULL */
};

typedef VEC(struct listed_account) account_list;

/* By name. It lacks a directory's accounts that are neither enrolled nor listed by it. */
bool accounts_list(account_list *accounts, struct arena *arena, struct error *err);

const char *account_state_name(enum account_state state);
const char *account_kind_name(bool keep_shell);
