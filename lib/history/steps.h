/* Gathers parts into steps, to list them and to choose among them. */
#pragma once

#include "lib/history/query.h"

bool steps_list(struct query *query);

/* Sets `chosen`, `involved` and `title`. To finish an undo, it takes over that one's request. */
bool steps_choose(struct query *query);
