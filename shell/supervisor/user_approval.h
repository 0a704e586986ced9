/* Approvals of an account that is not enrolled, which its user answers in another terminal. */
#pragma once

#include "lib/approval/pending_approval.h"
#include "lib/policy/load.h"

/* Fills in who may answer, where, and for how long. */
bool user_approval_prepare(struct pending_approval *pending_approval, const struct policy *policy,
                           const struct policy_sources *sources, struct error *err);
