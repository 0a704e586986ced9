/*
 * Bridges the saving of a caller's file. `program >file` empties it first, and an editor moves it
 * aside, and the supervisor may read it just then. So a value that vanishes still serves those who
 * hold its placeholder, for a moment, or for longer while the empty file has a writer.
 */
#pragma once

#include "proxy/mask/values.h"

/* Ready for use when zeroed. Times are those of clock_now. */
struct lingering {
    struct arena arena;
    VEC(struct lingering_value {
        struct given_value value;
        long since;
        long until;
    }) values;
};

/* For when the shell's values change. With `before` the same as `after`, it only drops the expired.
 */
void lingering_update(struct lingering *lingering, const given_values *before,
                      const given_values *after, long now);

/* When the first expires, or 0. */
long lingering_due(const struct lingering *lingering);
