/* The copy of the audit log that goes to syslog, where a collector can keep it from root too. */
#pragma once

#include "lib/daemon/audit/file.h"

/* Adds the `hash` of the record's line. One that is only for syslog names the chain's `head`. */
void audit_syslog_send(const struct audit_line *line, const struct audit_head *head);
