/* An account as the system's databases describe it. */
#pragma once

#include "lib/base/arena.h"

#include <pwd.h>
#include <stdbool.h>

struct member {
    struct passwd entry; /* with its texts in the arena */
    string_list groups;
    VEC(gid_t) gids;
};

bool member_find(struct member *member, struct arena *arena, uid_t uid);

/* A copy of the entry, in the arena. NULL stays NULL. */
const struct passwd *member_copy_entry(struct arena *arena, const struct passwd *entry);

/* Another name than `name` that has this uid, or NULL. */
const char *member_namesake(struct arena *arena, uid_t uid, const char *name);
