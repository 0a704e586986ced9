/* A proxy's authority must go on serving, so each request of the proxy's gets a process. */
#pragma once

#include "lib/approval/pending_approval.h"
#include "lib/wire/message.h"

/* Ready for use when zeroed. There is room for those that have answered and not yet ended. */
struct clerks {
    pid_t pids[2 * APPROVAL_SESSION_LIMIT];
};

/* In the new process: fills in what the hearing lacks, and checks the host. */
typedef bool clerk_briefing(void *owner, struct hearing *hearing, struct error *err);

/* Takes a PROXY_ASK, whose descriptor stays the caller's to close. */
void clerks_assign(struct clerks *clerks, struct message *ask, clerk_briefing *brief, void *owner);
