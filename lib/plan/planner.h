/*
 * Makes a plan from a policy, a caller and the host's files. The planner starts no process and
 * opens no socket. Where it needs either, it stops and says what it needs:
 *
 *     planner = planner_start(&plan, arena, policy, caller, NULL, err);
 *     while ((question = planner_question(planner)))
 *         question->answer = the output of question->argv;
 *     if ((real = planner_secrets(planner)))
 *         masked = what the proxy makes of them;
 *     return planner_finish(planner, masked);
 *
 * It changes nothing on the host, but for making the folders of caches and presets.
 */
#pragma once

#include "lib/plan/masker.h"
#include "lib/plan/plan.h"

struct planner;

/*
 * The plan keeps pointers into `policy`, `caller`'s texts and `arena`. `previous` is the session's
 * last plan or NULL: what it shows or hides for the sake of earlier callers stays so. A failure
 * is kept in `err` until planner_finish or planner_abandon, one of which must be called.
 */
struct planner *planner_start(struct plan *plan, struct arena *arena, const struct policy *policy,
                              const struct caller *caller, const struct plan *previous,
                              struct error *err);

/* The next question, or NULL when there is none left. The plan has its `anchor` by then. */
struct plan_question *planner_question(struct planner *planner);

/* The real values that the proxy is to mask, perhaps none; or NULL if no proxy is needed yet. */
const mask_values *planner_secrets(struct planner *planner);

/* `masked` is the proxy's answer. With NULL, whatever is masked is denied instead. */
bool planner_finish(struct planner *planner, const mask_values *masked);

/* In the place of planner_question: goes only as far as the plan's `anchor`. Then abandon it. */
struct plan_question *planner_locate(struct planner *planner);

/* Gives the plan up. Returns false if it had failed already. */
bool planner_abandon(struct planner *planner);
