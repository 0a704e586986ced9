/* What applies to a command that starts here, by the code that sbxsh runs. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/policy/load.h"

struct context {
    struct policy_sources sources;
    bool has_flags;
    const char *command; /* its text, or NULL */

    bool inside; /* then the rest is the sandbox's own copy; see lib/plan/snapshot.h */
    struct policy policy;
    struct caller caller; /* once planned, unless inside */
    struct plan plan;     /* has no steps if the policy turns the sandbox off */
};

/*
 * Reads sbxsh's flags and "-- COMMAND" into a zeroed context, and leaves the other words in
 * `rest`. Logs a flag that is wrong, and then fails.
 */
bool context_parse(struct context *context, string_list *rest, struct arena *arena, char **words);

/* Sets only the sources' folder, environment and workspace. context_load does this too. */
bool context_locate(struct context *context, struct arena *arena, struct error *err);

/* Fills in the policy of a context that is zeroed or parsed. */
bool context_load(struct context *context, struct arena *arena, struct error *err);

/* After that, the plan. It changes nothing on the host. */
bool context_plan(struct context *context, struct arena *arena, struct error *err);
