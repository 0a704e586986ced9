/*
 * git's settings and linked hooks name other files, which are protected only while they are named.
 * A command could remove the settings, write a hook, and have an undo bring the settings back. So
 * they come back only if all that they name is as it was before the chosen steps.
 */
#pragma once

#include "lib/history/query.h"

/* What is to be put at a name. */
struct replacement {
    struct file_state state;
    int content;        /* of a regular file */
    const char *text;   /* of a link */
    bool is_kept;       /* it comes from the history, and not from a file that is still there */
    const char *origin; /* the path that it was kept from, or is now at */
    uint8_t protection; /* which that had */
};

/* What this undo has put at a name. */
struct restored {
    struct file_state kept;
    struct file_state placed;
};

/* Why the replacement may not go to the real path, or NULL. `restored` is by real paths too. */
const char *hooks_check(struct query *query, const struct map *restored, const char *path,
                        const struct replacement *replacement);

/*
 * Whether it is the HEAD of a folder that was a git directory before the chosen steps, and that
 * holds nothing newer. No command has then chosen its hooks and settings.
 */
bool hooks_allow_head(struct query *query, const struct map *restored, const char *path,
                      const struct replacement *replacement);
