/*
 * Release 0.1.0 held each absent protected name with a marked file on the host, and a crash could
 * leave those behind. These functions know them and remove them.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <sys/stat.h>

bool placeholder_marked(const struct stat *info);

/* That one, and the folders above that were made for it. Spares one that is still in use. */
void placeholders_remove(struct arena *arena, const char *path);

/* All those below a folder, as deep as they were put. */
void placeholders_sweep(const char *folder);
