/* The copy of the audit log that goes to syslog, where a collector can keep it from root too. */
#pragma once

#include "lib/daemon/audit/file.h"

/* Connects now, for a process that is about to give up its rights. Sending connects too. */
bool audit_syslog_open(void);

/*
 * Under the log's lock. Adds to each record the `hash` of its line; one that is only for syslog
 * names the chain's `head`. What syslog does not take in time is counted in `head`, and marked once
 * it takes messages again.
 */
void audit_syslog_send(const struct audit_lines *lines, struct audit_head *head,
                       const char *machine);

/* Sends a fault as plain text, if there is room for it now. */
void audit_syslog_complain(const char *text);
