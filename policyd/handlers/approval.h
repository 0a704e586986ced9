/* An enrolled account's requests for approval. Root holds them, by the managed policy alone. */
#pragma once

#include "lib/approval/pending_approval.h"
#include "policyd/worker.h"

/* A clerk_briefing, whose owner is the session's worker. */
bool approval_brief_clerk(void *worker, struct hearing *hearing, struct error *err);

/* Takes the DAEMON_ASK of a command with this folder and text, and answers it in the end. */
bool approval_serve(struct worker *worker, struct message *message, const char *folder,
                    const char *text, struct error *err);

/* At a command's end: takes back the hosts that were approved for it. */
void approval_revoke(struct worker *worker);

/* The hosts that were approved for the one command of the worker's session, if any. */
string_list approval_hosts(struct arena *arena, const struct worker *worker);
