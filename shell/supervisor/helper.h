/* Runs a trusted program outside the sandbox, for what it prints. */
#pragma once

#include "lib/base/arena.h"

#include <sys/types.h>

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
 * Starts a program in "/", in a process session of its own. It gets just `descriptors`, numbered
 * from 0, with /dev/null for each -1; none may be less than its place in that list. Returns its id,
 * or 0 with errno.
 */
pid_t helper_spawn(const char *path, const char *const *argv, char *const *environment,
                   const int *descriptors, int count);

/*
 * A bare name is looked for in HELPER_PATH, never in PATH, which may lead into the workspace. The
 * program runs in "/" with no terminal. `output` is "" unless it has ended by itself.
 */
enum helper_ending helper_run(char **output, struct arena *arena, const char *const *argv,
                              char *const *environment, const char *input);
