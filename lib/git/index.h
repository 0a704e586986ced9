/* Reads which paths git tracks. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    GIT_INDEX_BUDGET = 512 << 20 /* for the indexes of one plan, with their names spelt out */
};

struct git_index {
    bool known; /* else it could not be read whole, and any path may be tracked */
    string_list names;
};

/*
 * `folder` is the git directory. Of a split index, a path that was dropped may still be listed.
 * What is read is taken from `budget`, in bytes; an index that costs more is unknown.
 */
struct git_index git_index_read(struct arena *arena, const char *folder, size_t *budget);

/* Whether that file is tracked, or any file below that folder. */
bool git_index_has(const struct git_index *index, const char *name, bool is_folder);

/*
 * Lists the entries of the folder's index that the index `file` beside it would drop, or give
 * another content, mode or stage. False if that cannot be told, as for a split index.
 */
bool git_index_changes(string_list *changed, struct arena *arena, const char *folder,
                       const char *file);

/* A hash of an open index, without what git only caches of the work tree. 0 if it is no index. */
uint64_t git_index_digest(int file);
