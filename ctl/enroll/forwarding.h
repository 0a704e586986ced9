/* Whether a login account's sshd drop-in should forward, by network.sshForwarding. */
#pragma once

#include "lib/base/arena.h"

/* What managed policy says for a login account. False if that cannot be read. */
bool forwarding_is_wanted(struct arena *arena, const char *name);
