/* What other processes see of this one's arguments, in /proc. */
#pragma once

#include "lib/base/arena.h"

struct title {
    char *start; /* the kernel packs the arguments end to end */
    size_t size;
};

/* Returns a copy of the arguments, which the calls below leave alone. */
char **title_take(struct title *title, struct arena *arena, char **argv);

/* Puts dots in the place of `text`, wherever it stands. */
void title_conceal(const struct title *title, const char *text);

/* Replaces all, so that `pkill -f` of the creator's command does not match a session's helpers. */
void title_set(const struct title *title, const char *name);
