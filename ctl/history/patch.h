/* One file's part of a patch in git's format. */
#pragma once

#include "lib/base/error.h"
#include "lib/history/request.h"

/* The path, in double quotes with C's escapes if git would write it so. */
const char *patch_quote(struct arena *arena, const char *prefix, const char *path);

/* Each side is absent or has its text. Gives "" if git would see no difference, and NULL on
 * failure. */
const char *patch_of(struct arena *arena, const char *path, struct file_side before,
                     struct file_side after, struct error *err);
