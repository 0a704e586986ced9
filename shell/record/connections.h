/* Finds the program and the step behind a connection to the proxy, while that waits for the answer.
 */
#pragma once

#include "shell/record/records.h"

#include <stdint.h>

struct connection_owner {
    const char *step; /* each NULL if it is not known */
    const char *program;
};

/* `port` is the client's, and `init` the session's. */
struct connection_owner connection_find_owner(struct records *records, struct arena *arena,
                                              pid_t init, uint16_t port);
