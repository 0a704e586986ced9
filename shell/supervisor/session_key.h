/*
 * Which calls share a /tmp, and which of those share a session. No key depends on what the policy
 * says, on a secret, a login, --allow-host or the release, so a session outlives a change of these.
 */
#pragma once

#include "lib/plan/plan.h"
#include "lib/policy/load.h"

/* What a client knows before it has read any policy. */
struct session_key {
    const char *options; /* the options and variables that choose the policy's sources */
    const char *process; /* the groups, namespaces and the like, which a command cannot be given */
    const char *alias;   /* these two, and the workspace that was asked for or else the folder */
};

/* `unit` is the systemd unit that the caller runs in, or NULL. */
struct session_key key_make(struct arena *arena, const struct policy_sources *sources,
                            const struct caller *caller, bool enrolled, const char *unit);

/* Names the folder with the /tmp of one workspace. `policy` is from these sources. */
const char *key_of_place(struct arena *arena, const struct session_key *key,
                         const struct policy_sources *sources, const struct policy *policy,
                         const char *workspace);

/* Names a session's socket in its place. With a `unit`, the session serves that unit alone. */
const char *key_of_socket(struct arena *arena, const struct session_key *key, const char *unit);

/* Changes when the program at `path` is replaced. */
const char *key_of_release(struct arena *arena, const char *path);

/* Changes with all in a policy that a running process may have been given: not with its hosts. */
const char *key_of_rules(struct arena *arena, const struct policy *policy);
