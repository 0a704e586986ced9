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

/*
 * The sockets, of services that run what they are told, whose modes let the account in. None is
 * opened.
 */
string_list member_sockets(const struct member *member, struct arena *arena);
