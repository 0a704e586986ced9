/* Who is in an enrolled group. A directory may not list every member, so logins ask as well. */
#pragma once

#include "ctl/enroll/marker.h"

#include <pwd.h>

/* The names of those who list the group, or have it as their own, as far as they can be listed. */
string_list groups_members(struct arena *arena, gid_t gid);

/* The enrolled group that decides for the account, or NULL. One of login accounts comes first. */
const struct marker *groups_find_for(struct arena *arena, const marker_list *groups,
                                     const struct passwd *account);
