/* Brings the plan of a running session up to that of a command that joins it. Pure. */
#pragma once

#include "lib/plan/plan.h"

typedef VEC(const struct plan *) plan_list;

struct merged {
    struct plan plan; /* its steps and lists are copies; the rest is the session's */
    /* For each of its steps, the one of the session that it carries on, or NULL for a new mount. */
    const struct step **origins;
    VEC(const struct step *) dropped; /* steps of the session, in their order */
    bool remounts;                    /* some step is new or dropped */
    bool new_secrets;
    bool differs; /* the session's steps were not just the command's */
};

/*
 * The result has every step of `wanted`. Of the session's others it drops the covers in writable
 * trees that no `running` command has. Fails where a change could not be made safely under running
 * processes.
 */
bool plan_merge(struct merged *merged, struct arena *arena, const struct plan *session,
                const struct plan *wanted, const plan_list *running);
