/*
 * What 0.1.0 has left in an account's folder. It named a place by a hash of the whole policy, which
 * cannot be made again, so only a session that still runs can say whose place it is.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/session/address.h"

/*
 * Before the first session of a place: takes over the place, with its /tmp, of the latest such
 * session in `workspace`. Returns lines for the user, on that and on whatever else is left. No
 * later call returns them again.
 */
string_list inheritance_take(const struct address *address, struct arena *arena,
                             const char *workspace);
