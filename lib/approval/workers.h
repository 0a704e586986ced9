/* A proxy's authority must go on serving, so each request of the proxy's gets a process. */
#pragma once

#include "lib/approval/pending_approval.h"
#include "lib/wire/message.h"

/* Ready for use when zeroed. There is room for those that have answered and not yet ended. */
struct approval_workers {
    pid_t pids[2 * APPROVAL_SESSION_LIMIT];
};

/* In the new process: fills in what the pending approval lacks, and checks the host. */
typedef bool approval_worker_policy_bundle(void *owner, struct pending_approval *pending_approval,
                                           struct error *err);

/* Takes a PROXY_ASK, whose descriptor stays the caller's to close. */
void approval_workers_assign(struct approval_workers *approval_workers, struct message *ask,
                             approval_worker_policy_bundle *brief, void *owner);
