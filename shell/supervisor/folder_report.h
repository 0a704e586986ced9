/* Writes the file in which Claude Code expects a command's last folder; see shell/client/harness.h.
 */
#pragma once

#include "lib/plan/plan.h"

/* Makes `path`, which must not exist, with `line` in it. It logs a failure. */
void folder_report_write(const char *path, const char *line, const struct plan *plan,
                         struct arena *arena);
