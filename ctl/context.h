/* What applies to a command that starts here, by the code that sbxsh runs. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/policy/load.h"

struct context {
    struct policy_sources sources;
    bool has_flags;
    const char *command; /* its text, or NULL */
    const char *here;    /* the caller's folder, once located */

    /* A trial asks about another account, or another managed policy. */
    const char *user;   /* --user, or NULL */
    string_list groups; /* each --group */
    const char *draft;  /* --policy, or NULL */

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

/* The same, and it also takes the flags of a trial. */
bool context_parse_trial(struct context *context, string_list *rest, struct arena *arena,
                         char **words);

bool context_is_trial(const struct context *context);

/* Whether root asks, with no option, on a host with enrolled accounts. It then means those. */
bool context_is_admins(const struct context *context, struct arena *arena);

/* Sets the sources' managed files and account as a trial has them. It asks no daemon. */
bool context_read_managed(struct context *context, struct arena *arena, struct error *err);

/* Sets only the sources' folder, environment and workspace. context_read_policy does this too. */
bool context_locate(struct context *context, struct arena *arena, struct error *err);

/* Fills in the policy of a context that is zeroed or parsed. */
bool context_read_policy(struct context *context, struct arena *arena, struct error *err);

/* After that, the plan. It changes nothing on the host. Root first becomes the --user for good. */
bool context_plan(struct context *context, struct arena *arena, struct error *err);
