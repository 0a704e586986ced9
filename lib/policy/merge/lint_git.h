/* Advice on credentials.sshKeys, and on the ways to change a ref that git.push does not see. */
#pragma once

#include "lib/policy/policy.h"

policy_remarks policy_advise_on_git(struct arena *arena, const struct policy *policy);
