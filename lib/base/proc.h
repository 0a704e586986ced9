/* The kernel's files, which io_read_file takes for empty since they report no size. */
#pragma once

#include "lib/base/arena.h"

/* The text of the file, up to any NUL; "" if it cannot be read. */
char *proc_read(struct arena *arena, int folder, const char *path);
