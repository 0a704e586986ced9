/* A resolved policy as text, for another process. After an upgrade that is of a later release. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"

enum policy_secrecy {
    POLICY_WITH_PASSWORDS,
    POLICY_WITHOUT_PASSWORDS,
    POLICY_WITHOUT_SOURCES, /* with passwords, but the same wherever in its files a value stands */
};

/* Equal policies give equal text. Notices are left out; remarks are not. */
const char *policy_encode(struct arena *arena, const struct policy *policy,
                          enum policy_secrecy secrecy);

/* Takes any text, checks each value as a file's would be, and copies all into the arena. */
bool policy_decode(struct policy *policy, struct arena *arena, const char *text, struct error *err);
