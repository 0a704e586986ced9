/* Runs a trusted program outside the sandbox, for what it prints. */
#pragma once

#include "lib/base/arena.h"

#define HELPER_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    HELPER_OUTPUT_LIMIT = 64 << 10,
    HELPER_SECONDS = 5,
};

enum helper_ending {
    HELPER_ENDED, /* whatever its status */
    HELPER_UNSTARTED,
    HELPER_LATE,
    HELPER_TOO_LONG,
};

/*
 * A bare name is looked for in HELPER_PATH, never in PATH, which may lead into the workspace. The
 * program runs in "/" with no terminal. `output` is "" unless it has ended by itself.
 */
enum helper_ending helper_run(char **output, struct arena *arena, const char *const *argv,
                              char *const *environment, const char *input);
