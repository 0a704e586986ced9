/* The account's side of approvals. The daemon holds an enrolled account's requests. */
#pragma once

#include "lib/approval/pending_approval.h"
#include "lib/daemon/link.h"

/*
 * Returns once the command is approved, or refuses. Of the request, `kind` and `reason` must be
 * set, and `folder` and `command` too, which the daemon has already.
 */
bool approval_ask_command(const struct approval_request *request, struct arena *arena,
                          const struct policy *policy, const struct policy_sources *sources,
                          struct managed_link *managed, struct error *err);

/* Whether --allow-host needs an admin. Under a lock it is dropped, like any flag that widens. */
bool approval_hosts_are_due(const struct policy *policy, const struct policy_sources *sources);

/* Asks for those hosts, and loads the policy again with them. */
bool approval_ask_hosts(struct policy *policy, struct arena *arena, struct policy_sources *sources,
                        struct managed_link *managed, struct error *err);
