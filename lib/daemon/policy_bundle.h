/* What the daemon tells a command: its account, the managed documents, and store_versions. */
#pragma once

#include "lib/policy/load.h"

/* Returns a blob, or -1 with errno. */
int policy_bundle_write(struct arena *arena, const struct policy_account *account,
                        const policy_documents *documents, const string_list *stored);

bool policy_bundle_read(struct policy_account *account, policy_documents *documents,
                        string_list *stored, struct arena *arena, int blob);
