/* Keeps each login account's sshd drop-in in step with network.sshForwarding. */
#pragma once

#include "ctl/enroll/changes.h"

/* What managed policy says for a login account. False if that cannot be read. */
bool forwarding_is_wanted(struct arena *arena, const char *name);

/* Writes anew each drop-in that says otherwise. Logs any failure, and returns the exit status. */
int forwarding_follow_policy(struct arena *arena);
