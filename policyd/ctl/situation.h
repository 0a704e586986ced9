/* What applies to a command that starts here, by the code that sbxsh runs. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/policy/load.h"

struct situation {
    struct policy_sources sources;
    bool has_flags;
    const char *command; /* its text, or NULL */

    bool inside; /* then the rest is the sandbox's own copy; see lib/plan/snapshot.h */
    struct policy policy;
    struct plan plan; /* has no steps if the policy turns the sandbox off */
};

/* Takes one of sbxsh's flags off the front of `words`. Any other word stays. */
bool situation_take_flag(struct situation *situation, struct arena *arena, char ***words,
                         struct error *err);

/* Fills in the policy of a situation that was zeroed before its flags were taken. */
bool situation_load(struct situation *situation, struct arena *arena, struct error *err);

/* After that, the plan. It changes nothing on the host. */
bool situation_plan(struct situation *situation, struct arena *arena, struct error *err);
