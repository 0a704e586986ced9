#include "tests/unit/unit.h"

#include "lib/plan/merge.h"
#include "lib/plan/transfer.h"

#include <string.h>

/* One letter for each of enum step_kind, in its order. */
static const char kinds[] = "WRDPHBCFSfL";

/* Takes steps as in "R/ W/w H/w/.env". */
static struct plan *plan_of(const char *text)
{
    struct plan *plan = arena_alloc(unit_arena(), sizeof(*plan));
    char *rest = arena_strdup(unit_arena(), text);

    for (const char *word; (word = strsep(&rest, " "));) {
        struct step step = {.kind = (enum step_kind)(strchr(kinds, word[0]) - kinds),
                            .path = word + 1};
        if (plan->steps.count)
            step.parent = (size_t)(plan_step_at(plan, step.path) - plan->steps.items);
        VEC_PUSH(unit_arena(), &plan->steps, step);
    }
    plan->folder = "/";
    return plan;
}

/* The result in that form, with "+" before each new mount. */
static const char *merge(const char *session, const char *wanted, const char *running)
{
    plan_list plans = {0};
    struct merged merged;
    const char *text = "";

    if (running)
        VEC_PUSH(unit_arena(), &plans, plan_of(running));
    if (!plan_merge(&merged, unit_arena(), plan_of(session), plan_of(wanted), &plans))
        return "impossible";
    for (size_t i = 0; i < merged.plan.steps.count; i++) {
        const struct step *step = &merged.plan.steps.items[i];
        text = arena_printf(unit_arena(), "%s%s%s%c%s", text, i ? " " : "",
                            merged.origins[i] ? "" : "+", kinds[step->kind], step->path);
    }
    return merged.differs ? text : "same";
}

TEST(equal_plans_need_no_change)
{
    const char *plan = "R/ S/tmp W/w P/w/a H/w/a/.env";

    CHECK_TEXT(merge(plan, plan, NULL), "same");
}

TEST(new_covers_are_added_and_those_that_nobody_needs_are_dropped)
{
    const char *in_a = "R/ W/w P/w/a R/w/a/.mcp.json";
    const char *in_b = "R/ W/w P/w/b R/w/b/.mcp.json";

    CHECK_TEXT(merge(in_a, in_b, NULL), "R/ W/w +P/w/b +R/w/b/.mcp.json");
    CHECK_TEXT(merge(in_a, in_b, in_a), "R/ W/w P/w/a R/w/a/.mcp.json +P/w/b +R/w/b/.mcp.json");
}

TEST(grants_and_covers_outside_writable_trees_stay_for_the_processes_that_run)
{
    CHECK_TEXT(merge("R/ W/cache H/key W/w", "R/ W/w", NULL), "R/ W/cache H/key W/w");
    CHECK_TEXT(merge("R/ H/cargo/key", "R/ W/cargo H/cargo/key", NULL), "R/ +W/cargo H/cargo/key");
}

TEST(a_grant_that_stays_keeps_its_covers)
{
    const char *granting = "R/ W/git R/git/hooks W/w R/w/all W/w/all/a P/w/all/a/b R/w/all/a/b/c";

    CHECK_TEXT(merge(granting, "R/ W/w R/w/all", NULL), granting);
}

TEST(a_cover_replaces_a_pin_and_serves_as_one)
{
    CHECK_TEXT(merge("R/ W/w P/w/a", "R/ W/w H/w/a", NULL), "R/ W/w +H/w/a");
    CHECK_TEXT(merge("R/ W/w R/w/a", "R/ W/w P/w/a", NULL), "R/ W/w R/w/a");
}

TEST(no_change_may_uncover_a_file_for_a_moment_or_turn_a_grant_round)
{
    CHECK_TEXT(merge("R/ W/w P/w/a H/w/a/.env", "R/ W/w R/w/a H/w/a/.env", NULL), "impossible");
    CHECK_TEXT(merge("R/ W/w R/w/a H/w/a/.env", "R/ W/w H/w/a/.env", NULL), "impossible");
    CHECK_TEXT(merge("R/ W/w", "R/ R/w", NULL), "impossible");
    CHECK_TEXT(merge("R/ S/tmp", "R/ W/tmp", NULL), "impossible");
}

TEST(a_plan_is_the_same_after_its_transfer_and_any_cut_is_noticed)
{
    struct plan *sent = plan_of("R/ W/w P/w/a H/w/a/.env");
    struct codec out = {.arena = unit_arena()};

    VEC_PUSH(unit_arena(), &sent->local_ports, 5173);
    plan_transfer(&out, sent);
    const char *text = codec_finish(&out);
    for (size_t length = 0; length <= strlen(text); length++) {
        struct codec in = {.arena = unit_arena(), .in = arena_strndup(unit_arena(), text, length)};
        struct plan got = {0};
        struct merged merged;
        plan_transfer(&in, &got);
        CU_ASSERT(in.broken == (length < strlen(text)));
        CU_ASSERT(in.broken || (plan_merge(&merged, unit_arena(), sent, &got, &(plan_list){0}) &&
                                !merged.differs));
    }
}

TEST(a_transfer_with_an_unknown_placeholder_is_broken)
{
    struct plan *sent = plan_of("R/ W/w");
    struct codec out = {.arena = unit_arena()};

    sent->steps.items[1].placeholder.kind = (enum placeholder_kind)(PLACEHOLDER_FOLDER + 1);
    plan_transfer(&out, sent);
    struct codec in = {.arena = unit_arena(), .in = codec_finish(&out)};
    plan_transfer(&in, &(struct plan){0});
    CU_ASSERT(in.broken);
}
