/* Root's side of policyd/scribe/scribe.h. */
#pragma once

#include "lib/daemon/audit/audit.h"

/* Starts this process's scribe if need be, and waits for it. What it cannot take is counted as
 * lost. */
audit_writer scribe_write;
