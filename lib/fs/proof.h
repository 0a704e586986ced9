/* Proves that every look of a recorder would still give the same answer. */
#pragma once

#include "lib/fs/recorder.h"

/* The descriptors that all proofs of a process share. The first proof opens them. */
struct watcher {
    bool open;
    int events; /* inotify, or -1. Readable at each change in a watched folder, however harmless */
    int mounts;
    struct proof *proofs;
};

/*
 * Sets up watches for a finished recorder, and makes each look once more. That takes about as long
 * as the looks did, so call it while nobody waits. Only proof_end may follow recorder_free.
 */
struct proof *proof_start(struct watcher *watcher, const struct recorder *recorder);

/*
 * One system call while nothing that was looked at has been touched, however many looks there
 * were. Once false, it stays so. False for NULL.
 */
bool proof_holds(struct proof *proof);

/* Takes NULL too. */
void proof_end(struct proof *proof);

/* After the last proof has ended. Closing an inotify descriptor can take milliseconds. */
void watcher_close(struct watcher *watcher);
