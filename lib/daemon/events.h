/* What a command's shell adds to the audit log. It does nothing for an account that is not
 * enrolled. */
#pragma once

#include "lib/daemon/link.h"
#include "lib/wire/daemon.h"

/* Returns once the record is written. */
bool managed_report(const struct managed_link *link, enum daemon_event event, const char *rule,
                    struct error *err);
