/* What is valid and counts, but cannot be what its author meant. */
#pragma once

#include "lib/policy/policy.h"

policy_remarks policy_advise(struct arena *arena, const struct policy *policy);
