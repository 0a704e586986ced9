/* What runs in the place of a shell for FORWARDING_FLAG; see lib/daemon/forwarding.h. */
#pragma once

#include "lib/base/error.h"

/* In the command's process. Returns only on failure. */
void hold_network(struct error *err);
