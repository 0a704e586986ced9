/* Writes batches to the log, within the account's budgets, and marks every gap. */
#pragma once

#include "lib/daemon/audit/open.h"

/* For a process that may open the log. */
audit_writer audit_write;

/* The same for one that gets the files from another. */
typedef struct audit_fds audit_opener(const struct audit *audit);
bool audit_write_by(audit_opener *open_files, const struct audit *audit, enum audit_source source,
                    const string_list *batch, struct error *err);
