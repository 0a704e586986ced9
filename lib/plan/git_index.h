/* Reads which paths git tracks. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

struct git_index {
    bool known; /* else it could not be read whole, and any path may be tracked */
    string_list names;
};

/* `folder` is the git directory. Of a split index, a path that was dropped may still be listed. */
struct git_index git_index_read(struct arena *arena, const char *folder);

/* Whether that file is tracked, or any file below that folder. */
bool git_index_has(const struct git_index *index, const char *name, bool is_folder);
