/*
 * Finds out which line an interactive shell is running.
 *
 * Bash exports its variables for loadable built-ins, so the guard can read the line and its number
 * from the shell's memory. A hook such as PS0 would show in the shell, and a start-up file could
 * replace it. Of any other shell the guard knows only that it has read input since.
 */
#pragma once

#include "lib/base/arena.h"
#include "shell/guard/caller.h"

#include <stdint.h>

enum {
    PROMPT_VARIABLES = 3
};

/* Ready for use when zeroed. It holds until the process starts another program. */
struct prompt {
    bool searched;
    uint64_t addresses[PROMPT_VARIABLES]; /* of bash's variables, or 0 */
};

/* A number that changes with each line, or -1 if the kernel does not count the shell's reads. */
long prompt_line_number(struct prompt *prompt, const struct process_table *table, pid_t shell);

/* After that: the start of the line as it was typed. NULL if unknown, or if it continued another.
 */
const char *prompt_line_text(const struct prompt *prompt, struct arena *arena, pid_t shell);
