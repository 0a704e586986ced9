/* An enrolled account's requests for approval. Root holds them, by the managed policy alone. */
#pragma once

#include "lib/approval/pending_approval.h"
#include "policyd/worker.h"

/* A approval_worker_policy_bundle, whose owner is the session's worker. */
bool approval_brief_approval_worker(void *worker, struct pending_approval *pending_approval,
                                    struct error *err);

/* Takes the DAEMON_ASK of a command with this folder and text, and answers it in the end. */
bool approval_serve(struct worker *worker, struct message *message, const char *folder,
                    const char *text, struct error *err);

/* At a command's end: takes back the hosts that were approved for it. */
void approval_revoke(struct worker *worker);

/* Has the command's hosts go to the running session that the worker's records now name. */
bool approval_pass_on(struct worker *worker, struct error *err);

/* The hosts that were approved for the one command of the worker's session, if any. */
string_list approval_hosts(struct arena *arena, const struct worker *worker);
