/* Drives the planner for callers that need no proxy. The only process that it starts is getent. */
#include "lib/fs/account.h"
#include "lib/plan/call.h"
#include "lib/plan/planner.h"

#include <string.h>

bool plan_build(struct plan *plan, struct arena *arena, const struct policy *policy,
                const struct caller *caller, struct error *err)
{
    struct planner *planner = planner_start(plan, arena, policy, caller, NULL, err);

    for (struct plan_question *question; (question = planner_question(planner));)
        question->answer =
            !strcmp(question->argv[0], "getent") ? account_getent(arena, question->argv) : "";
    if (!planner_finish(planner, NULL))
        return false;
    plan->foreign = caller->foreign;
    plan->hints = plan_call(arena, plan, caller).hints;
    return true;
}

const char *plan_find_anchor(struct arena *arena, const struct policy *policy,
                             const struct caller *caller, struct error *err)
{
    struct plan plan;
    struct planner *planner = planner_start(&plan, arena, policy, caller, NULL, err);

    for (struct plan_question *question; (question = planner_locate(planner));)
        question->answer = account_getent(arena, question->argv);
    return planner_abandon(planner) ? plan.anchor : NULL;
}
