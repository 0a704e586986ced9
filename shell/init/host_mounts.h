/*
 * Init's mount namespace is a private copy, which nothing that the host mounts later reaches, and a
 * process with no capabilities on the host cannot clone a mount there. But it can enter init's user
 * namespace, have the kernel copy the host's mounts once more, and pass that copy in.
 */
#pragma once

#include "lib/base/arena.h"

/* Outside: sends INIT_MOUNTS and INIT_TREE to init, whose pidfd is `process`. Fails with errno. */
bool host_mounts_send(int socket, int process);

struct mount_changes {
    string_list paths; /* where something has been mounted or unmounted */
    bool unmounted;
};

/* Compares two texts of /proc/self/mountinfo. */
struct mount_changes host_mounts_compare(struct arena *arena, const char *before,
                                         const char *after);
