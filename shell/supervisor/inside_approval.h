/* Puts up for approval what the guard holds: a program, a harness's step, or a protected write. */
#pragma once

#include "lib/approval/request.h"
#include "lib/policy/load.h"

/*
 * Leaves the request to a process of its own. The guard waits on the socket, where it has sent a
 * write's diff, and takes any failure for a no.
 */
void inside_approval_start(struct approval_request request, int guard, const struct policy *policy,
                           const struct policy_sources *sources);
