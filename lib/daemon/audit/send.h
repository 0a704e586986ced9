/* Builds the records of audit.h, for their senders. */
#pragma once

#include "lib/base/arena.h"

/* Both copy. A text that is NULL or empty is left out. */
void event_put(string_list *event, struct arena *arena, const char *name, const char *text);
void event_put_number(string_list *event, struct arena *arena, const char *name, long number);

/* What two events have in common if one repeats the other: all but the ids of processes. */
const char *event_likeness(const string_list *event, struct arena *arena);
