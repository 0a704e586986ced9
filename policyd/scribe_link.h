/* Root's side of policyd/scribe/scribe.h. */
#pragma once

#include "lib/daemon/audit/audit.h"

/* Starts this process's scribe if need be, which takes a while, and does not wait for it. */
bool scribe_prepare(void);

/* Waits for the scribe. What that cannot take is counted as lost. */
audit_writer scribe_write;
