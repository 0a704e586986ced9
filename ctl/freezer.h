/*
 * Freezes what an account runs through sbxsh, and thaws it.
 *
 * Each process goes into a frozen cgroup right below its own, where it keeps its limits and its
 * unit, and notices nothing but the time. Without cgroup v2 it gets SIGSTOP. sbxsh's own processes
 * outside keep running, so that a session can still be listed and ended.
 */
#pragma once

#include "lib/base/arena.h"

#include <sys/types.h>

struct frozen {
    long processes;
    long signalled; /* of those */
    long missed;
};

/* Before each change, adds a line to `journal`, by which freezer_thaw takes it back. */
struct frozen freezer_freeze(struct arena *arena, uid_t uid, int journal);

/* Fails with errno if a cgroup stays frozen. */
bool freezer_thaw(struct arena *arena, uid_t uid, char *journal);
