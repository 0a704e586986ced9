/* Expands a path of the policy against the files that exist now. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/fs/listing.h"

#include <stdint.h>

enum {
    GLOB_MATCH_LIMIT = 4096,
    GLOB_ENTRY_LIMIT = 2000000
};

/* A pattern taken apart. Bit N of each set stands for part N. */
struct glob_shape {
    const char *base; /* the folder above the first part with a wildcard */
    string_list parts;
    uint64_t any_depth; /* the parts that are "**" */
    uint64_t literal;   /* those with no wildcard */
    bool prunes;        /* for glob_find */
};

struct glob_result {
    string_list matches;
    string_list unlisted; /* folders that we may not list, but could get into or open up */
    /* What was searched for. A path with no wildcard or brace needs no search, and has neither. */
    const char *literal; /* the pattern as a plain name, which counts if it exists */
    VEC(struct glob_shape) shapes;
};

/*
 * `pattern` is relative to `base`, which is taken literally. A pattern with no wildcard is its own
 * match whether it exists or not. Nothing below a match is looked at. "**" follows no link.
 * The results are sorted.
 */
bool glob_expand(struct glob_result *result, struct arena *arena, const char *base,
                 const char *pattern, struct error *err);

/* The same, for one of many patterns that may search the same folders. */
bool glob_expand_with(struct glob_result *result, struct arena *arena, struct listings *listings,
                      const char *base, const char *pattern, struct error *err);

/*
 * Finds `name` in the folders below `base`, from 1 to `depth` levels down. It follows no link, and
 * enters no .git or node_modules. At a limit or an error it keeps what it has found so far.
 */
void glob_find(struct glob_result *result, struct arena *arena, struct listings *listings,
               const char *base, const char *name, int depth);
/* Fills in only its `shapes`. */
void glob_prepare_find(struct glob_result *result, struct arena *arena, const char *base,
                       const char *name, int depth);

/* Fills in only `literal` and `shapes`, and looks at no file. */
bool glob_prepare(struct glob_result *result, struct arena *arena, const char *base,
                  const char *pattern, struct error *err);

/*
 * Whether a search might now find more, given that `path` is new in a folder that it listed. Only
 * a new folder is searched, and most other names take no system call.
 */
bool glob_may_gain(const struct glob_shape *shape, struct listings *listings, const char *path,
                   bool is_folder);
