/* sbxctl log --verify: follows the chain that lib/daemon/audit/file.h describes. */
#pragma once

#include "ctl/log/reader.h"
#include "lib/daemon/audit/file.h"

/* Zeroed if it cannot be read, which for root's log takes root. */
struct audit_head log_read_head(struct arena *arena, const char *folder);

/*
 * Prints each fault, or a summary. `head` was read before the files were opened. `witness` is a
 * record's seq and hash as a collector has them, or has the seq 0.
 */
bool log_verify(log_files *files, const struct audit_head *head, const struct audit_head *witness);
