/* sbxctl policy --diff: what a draft would change in this machine's managed policy, and for whom.
 */
#pragma once

#include "ctl/context.h"

/* The context is parsed, and has a draft. With --user, only that account is compared. */
bool diff_print(struct context *context, struct arena *arena, bool json, struct error *err);
