/* What the daemon tells a command: who its account is, and the managed documents in force. */
#pragma once

#include "lib/policy/load.h"

/* Returns a parcel, or -1 with errno. */
int briefing_write(struct arena *arena, const struct policy_account *account,
                   const policy_documents *documents);

bool briefing_read(struct policy_account *account, policy_documents *documents, struct arena *arena,
                   int parcel);
