/* sshd gives a login shell nothing but "-c STRING". This finds what the client asked for in that.
 */
#pragma once

#include "lib/command/invocation.h"
#include "lib/plan/plan.h"

/*
 * Reads a string that is one simple call of sbxsh as our own arguments, and follows --from-sshd.
 * The string is the adversary's, so unless managed policy alone decides what the account's flags
 * may do, as for a login account, its flags may only restrict.
 */
bool remote_unwrap(struct invocation *call, struct caller *caller, struct arena *arena,
                   struct error *err);

/* Whether that has anything to do, for which it needs the account in the call's sources. */
bool remote_is_due(const struct invocation *call, const struct caller *caller);
