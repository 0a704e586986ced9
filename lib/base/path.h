/* Absolute paths with no ".", ".." or repeated slash. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* Whether `path` is `folder` or lies below it. */
bool path_within(const char *path, const char *folder);

/* The rest of a path that lies within `folder`: "" for the folder itself. */
const char *path_below(const char *path, const char *folder);

const char *path_name(const char *path);
const char *path_parent(struct arena *arena, const char *path);

/* The entry of `folder` that `path`, which lies below it, goes through. */
const char *path_toward(struct arena *arena, const char *folder, const char *path);

/* Returns `name` itself if that is absolute. */
const char *path_join(struct arena *arena, const char *folder, const char *name);

/* Like strcmp, in an order where everything below a folder follows it directly. */
int path_compare(const char *left, const char *right);

/*
 * Opens `path` in the tree whose root is the descriptor `root`, or in ours for AT_FDCWD.
 * Fails with ELOOP where any part is a link; O_PATH | O_NOFOLLOW opens a final link itself.
 */
int path_open(int root, const char *path, int flags);

/* FNV-1a. Names on disk and locks shared between releases depend on it. */
uint64_t path_hash(const char *path);
