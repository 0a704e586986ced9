/* What Claude Code needs of a shell when it runs outside, and only its commands inside. */
#pragma once

#include "lib/command/invocation.h"
#include "shell/exec/command.h"

/*
 * CLAUDE_CODE_SHELL_PREFIX is called with a whole command line as its one argument. This makes that
 * call one of -c. Where we are the shell as well, it takes the prefix out of the command string, so
 * that the rules see the line. `name` is our argv[0].
 */
void harness_read_prefix(struct invocation *call, const struct caller *caller, struct arena *arena,
                         const char *name);

/* Claude Code's commands end by writing their folder to a file in its /tmp, which is not ours. */
struct folder_report {
    const char *path; /* of that file; NULL if the command has no such end */
    int fd;           /* what the command writes in its place */
};

/* Points that last step of the command at a descriptor. */
bool harness_divert_report(struct folder_report *report, struct command *command,
                           const struct invocation *call, const struct caller *caller,
                           struct arena *arena, struct error *err);

/* Once the command has ended: makes the file, if what came is one path. */
void harness_deliver_report(const struct folder_report *report, const struct plan *plan,
                            struct arena *arena);
