/* Expands a path of the policy against the files that exist now. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/fs/listing.h"

enum {
    GLOB_MATCH_LIMIT = 4096,
    GLOB_ENTRY_LIMIT = 2000000
};

struct glob_result {
    string_list matches;
    string_list unlisted; /* folders that we may not list, but could get into or open up */
};

/*
 * `pattern` is relative to `base`, which is taken literally. A pattern with no wildcard is its own
 * match whether it exists or not. Nothing below a match is looked at. "**" follows no link.
 */
bool glob_expand(struct glob_result *result, struct arena *arena, const char *base,
                 const char *pattern, struct error *err);

/* The same, for one of many patterns that may search the same folders. */
bool glob_expand_with(struct glob_result *result, struct arena *arena, struct listings *listings,
                      const char *base, const char *pattern, struct error *err);
