/* What Claude Code needs of a shell when it runs outside, and only its commands inside. */
#pragma once

#include "lib/plan/plan.h"
#include "shell/supervisor/call.h"

/*
 * CLAUDE_CODE_SHELL_PREFIX is called with a whole command line as its one argument. This makes that
 * call one of -c. Where we are the shell as well, it takes the prefix out of the command string, so
 * that the rules see the line. `name` is our argv[0].
 */
void harness_read_prefix(struct invocation *call, const struct caller *caller, struct arena *arena,
                         const char *name);

/*
 * Claude Code's commands end by writing their folder to a file in its /tmp, which is not ours. This
 * points that last step at a descriptor, and sets `report` to that, or to -1 if there is none.
 */
bool harness_divert_report(int *report, struct call *call, const struct caller *caller,
                           bool login_account, struct arena *arena, struct error *err);

/* Once the command has ended: the line that it wrote there, if that is one path; else "". */
const char *harness_read_report(int report, struct arena *arena);
