/*
 * A monitor is the parent of one command, and a child of the spawner, as confined as the command
 * is. It may be forked ahead, and wait as a spare, which still has the spawner's capability. It
 * reads the request from the command's socket, leads a new process session, gives the command its
 * terminal and descriptors, and starts it. Then it passes signals in, and stops and the exit status
 * out. It is the only process of ours inside that ever holds a caller's environment, and it holds
 * only what its own command gets.
 */
#pragma once

#include "shell/exec/title.h"

#include <stdbool.h>

/* Where each monitor has the command's socket, for the guard to borrow. */
enum {
    MONITOR_SOCKET = 3
};

/* What holds for every command of a session. */
struct monitor_terms {
    bool isolated;
    int unseen_tasks; /* see struct rlimits */
};

/*
 * The command's socket comes on `spawner`. `init` is the spawner's socket to init. Closes every
 * other descriptor.
 */
_Noreturn void monitor_run(int spawner, int init, const struct monitor_terms *terms,
                           const struct title *title);
