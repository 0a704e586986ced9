/* Advice on git.push: the ways to change a ref that the proxy does not judge. */
#pragma once

#include "lib/policy/policy.h"

policy_remarks policy_advise_on_git(struct arena *arena, const struct policy *policy);
