#include "tests/unit/unit.h"

#include "lib/plan/merge.h"
#include "lib/plan/transfer.h"

#include <string.h>

/* One letter for each of enum step_kind, in its order. */
static const char kinds[] = "WRDPHBCFSfL";

/* Takes steps as in "R/ W/w H/w/.env", and absent secrets as in "?/key". */
static struct plan *plan_of(const char *text)
{
    struct plan *plan = arena_alloc(unit_arena(), sizeof(*plan));
    char *rest = arena_strdup(unit_arena(), text);

    for (const char *word; (word = strsep(&rest, " "));) {
        if (word[0] == '?') {
            VEC_PUSH(unit_arena(), &plan->secrets, word + 1);
            continue;
        }
        struct step step = {.kind = (enum step_kind)(strchr(kinds, word[0]) - kinds),
                            .path = word + 1};
        if (plan->steps.count)
            step.parent = (size_t)(plan_step_at(plan, step.path) - plan->steps.items);
        VEC_PUSH(unit_arena(), &plan->steps, step);
    }
    return plan;
}

static bool exists(const void *data, const char *path)
{
    (void)data;
    return !strstr(path, "gone");
}

/* Merges the plans between the bars in turn. One that starts with "!" is of a revised policy, and
 * with "=" of the same call. */
static const char *merge(const char *plans)
{
    char *rest = arena_strdup(unit_arena(), plans);
    struct merged merged = {.plan = *plan_of(strsep(&rest, "|"))};
    const char *text = "";

    for (const char *next; (next = strsep(&rest, "|"));)
        merged = plan_merge(
            unit_arena(), &merged, plan_of(next + strspn(next, "!=")),
            &(struct merge_terms){next[0] == '!', next[0] == '=', exists, NULL, NULL, 0});
    VEC_EACH (step, &merged.plan.steps) {
        CU_ASSERT(plan_step_at(&merged.plan, arena_printf(unit_arena(), "%s/x", step->path)) ==
                  step);
        text = arena_printf(unit_arena(), "%s %c%s", text, kinds[step->kind], step->path);
    }
    VEC_EACH (secret, &merged.plan.secrets)
        text = arena_printf(unit_arena(), "%s ?%s", text, *secret);
    return text + 1;
}

TEST(what_an_earlier_call_was_given_or_denied_stays_for_its_processes)
{
    CHECK_TEXT(merge("R/ W/git H/key S/tmp R/tmp/script W/w ?/absent|R/ S/tmp W/w H/w/.env"),
               "R/ W/git H/key S/tmp R/tmp/script W/w H/w/.env ?/absent");
}

TEST(the_later_plan_wins_where_both_have_a_step)
{
    CHECK_TEXT(merge("R/ W/w R/w/a|R/ W/w H/w/a"), "R/ W/w H/w/a");
}

TEST(a_step_goes_with_its_file)
{
    CHECK_TEXT(merge("R/ W/w H/w/a/gone H/w/b/key|R/ W/w"), "R/ W/w H/w/b/key");
}

TEST(a_revised_policy_takes_back_its_own_steps_and_what_it_newly_hides)
{
    CHECK_TEXT(merge("R/ W/data H/key W/w ?/absent|!R/ W/w"), "R/ W/w");
    CHECK_TEXT(merge("R/ W/git H/moved W/w|R/ H/key W/w|!R/ W/w"), "R/ W/git H/moved W/w");
    CHECK_TEXT(merge("R/ W/a/git H/b R/b/script|R/ H/b|!R/ H/a H/b"), "R/ H/a H/b R/b/script");
}

TEST(a_plan_for_the_same_call_replaces_the_last)
{
    CHECK_TEXT(merge("R/ W/git ?/old|R/ H/key ?/new|=R/ W/w"), "R/ W/git W/w ?/old");
}

TEST(a_plan_arrives_whole_but_for_its_variables)
{
    static const char bytes[] = "etc/bundle\nstamp\n";
    struct plan *sent = plan_of("R/ f/store ?/key");
    struct codec writing = {.arena = unit_arena()};
    struct plan got = {0};

    sent->steps.items[1].text = bytes;
    sent->steps.items[1].trust = TRUST_JAVA;
    VEC_PUSH(unit_arena(), &sent->published_ports, 5173);
    VEC_PUSH(unit_arena(), &sent->environment, "KEY=real");
    plan_transfer(&writing, sent);
    struct codec reading = {.arena = unit_arena(), .in = codec_finish(&writing)};
    CU_ASSERT(!strstr(reading.in, "real"));
    plan_transfer(&reading, &got);
    CU_ASSERT(!reading.broken && got.steps.count == 2 && got.secrets.count == 1);
    CU_ASSERT(got.steps.count == 2 && !memcmp(got.steps.items[1].text, bytes, sizeof(bytes)));
    CU_ASSERT(got.steps.count == 2 && got.steps.items[1].trust == TRUST_JAVA);
    CU_ASSERT(got.published_ports.count == 1 && got.published_ports.items[0] == 5173);
}
