/*
 * What the daemon has told an enrolled account's session. Calling the daemon costs it a fork, so
 * the line of a finished command is kept for the next, which only asks whether anything changed.
 */
#pragma once

#include "lib/daemon/link.h"

struct briefing {
    struct arena arena;
    struct policy_sources sources; /* only the account and the managed documents */
    string_list stored;
    unsigned generation; /* goes up with each change of those; 0 if the account is not enrolled */
    int spare;           /* a line of this generation with no command on it, or -1 */
};

/* From the creator's own line, which stays the creator's. */
void briefing_start(struct briefing *briefing, const struct policy_sources *sources,
                    const struct managed_link *link);

/*
 * Brings it up to date, and fails without the daemon. If `line` is not NULL, it gets a line that is
 * ready for managed_announce.
 */
bool briefing_check(struct briefing *briefing, struct managed_link *line, struct error *err);

/* Takes back a line that has no command on it, and was last checked in that generation. */
void briefing_keep(struct briefing *briefing, struct managed_link *line, unsigned generation);

/* Gives `to` its own copy of the account and the managed documents. */
void briefing_copy(struct policy_sources *to, struct arena *arena,
                   const struct policy_sources *from);
