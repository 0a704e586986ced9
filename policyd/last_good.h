/* The last good policy on disk, so that a bad edit and then a restart do not stop every account. */
#pragma once

#include "lib/policy/managed.h"

/* Logs a failure, and then leaves no older policy behind. */
void last_good_save(const policy_documents *documents);

/* Fails if none is saved. */
bool last_good_read(policy_documents *documents, struct arena *arena);
