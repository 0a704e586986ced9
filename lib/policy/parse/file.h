/* Reads one policy file. Errors name the file and the cause. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/*
 * Whether there is nothing of that name, but for a placeholder of ours. A dangling link is not
 * absent: what it led to may have held denials.
 */
bool policy_file_absent(const char *path);

/* Returns NULL for all but a regular file of text that is not too large. */
const char *policy_file_read(struct arena *arena, const char *path, struct error *err);

/* Explains errno, and returns false. */
bool policy_file_fail(const char *path, struct error *err);
