#include "tests/unit/unit.h"

#include "lib/base/path.h"
#include "lib/plan/rules.h"

#include <stdlib.h>
#include <string.h>

static struct plan plan_of(const struct rule *rules, size_t count)
{
    struct plan plan = {0};
    rule_list list = {0};

    for (size_t i = 0; i < count; i++)
        VEC_PUSH(unit_arena(), &list, rules[i]);
    rules_to_steps(&plan, unit_arena(), &list);
    return plan;
}

static const char *describe(const struct plan *plan)
{
    static const char *const names[] = {[STEP_WRITE] = "write",
                                        [STEP_READ] = "read",
                                        [STEP_HIDE] = "hide",
                                        [STEP_FOLDER] = "folder",
                                        [STEP_SCRATCH] = "scratch"};
    const char *text = "";

    VEC_EACH (step, &plan->steps)
        text = arena_printf(unit_arena(), "%s%s %s; ", text, names[step->kind], step->path);
    VEC_EACH (secret, &plan->secrets)
        text = arena_printf(unit_arena(), "%ssecret %s; ", text, *secret);
    return text;
}

#define RULE(kind_, path_, ...) ((struct rule){.kind = RULE_##kind_, .path = path_, __VA_ARGS__})
#define CHECK_STEPS(wanted, ...)                            \
    do {                                                    \
        const struct rule rules[] = {__VA_ARGS__};          \
        struct plan plan = plan_of(rules, COUNT_OF(rules)); \
        CHECK_TEXT(describe(&plan), wanted);                \
    } while (0)

TEST(a_rule_that_changes_nothing_takes_no_step)
{
    CHECK_STEPS("read /; write /w; ", RULE(WORK, "/w"), RULE(WRITE, "/w/a"), RULE(READ, "/w/b"),
                RULE(RO_FORCED, "/etc"), RULE(PIN, "/usr"));
}

TEST(a_denial_of_writing_within_a_writable_tree_is_left_to_the_guard)
{
    CHECK_STEPS("read /; write /w; hide /w/a/b; ", RULE(WORK, "/w"), RULE(HIDE, "/w/a/b"),
                RULE(RO_FORCED, "/w/a/c/d"));
}

TEST(a_workspace_reveals_nothing_hidden_but_a_listed_grant_does)
{
    CHECK_STEPS("read /; hide /h; write /h/b; secret /h; ", RULE(HIDE, "/h"), RULE(WORK, "/h/a"),
                RULE(WRITE, "/h/b"));
    CHECK_STEPS("read /; hide /h; secret /h; ", RULE(HIDE, "/h"), RULE(WRITE, "/h"));
}

TEST(a_seal_yields_to_a_deeper_grant_and_a_protection_does_not)
{
    CHECK_STEPS("read /; write /w; read /w/s; write /w/s/a; ", RULE(WORK, "/w"),
                RULE(RO_FORCED, "/p"), RULE(WRITE, "/p/a"), RULE(RO, "/w/s"), RULE(WORK, "/w/s"),
                RULE(WORK, "/w/s/a"));
}

TEST(the_way_through_a_private_folder_is_read_only)
{
    CHECK_STEPS("read /; scratch /tmp; folder /tmp/a; write /tmp/a/w; ",
                RULE(OWN, "/tmp", .own = STEP_SCRATCH), RULE(WORK, "/tmp/a/w"),
                RULE(HIDE, "/tmp/b"));
}

TEST(an_absent_secret_needs_a_step_only_where_landlock_cannot_hold_it)
{
    CHECK_STEPS("read /; write /w; hide /w/.env; secret /h/.aws; ", RULE(WORK, "/w"),
                RULE(HIDE, "/w/.env", .absent = true), RULE(HIDE, "/h/.aws", .absent = true));
}

static const char *random_path(unsigned *seed)
{
    static const char *const names[] = {"a", "a-b", "b"};
    const char *path = "/";

    for (int depth = rand_r(seed) % 5; depth > 0; depth--)
        path = path_join(unit_arena(), path, names[rand_r(seed) % 3]);
    return path;
}

/* The manual's rules for one path, worked out with no sorting and no stack. */
static enum step_kind by_the_manual(const struct rule *rules, size_t count, const char *path)
{
    size_t deepest[RULE_KINDS] = {0};

    for (size_t i = 0; i < count; i++)
        if (path_within(path, rules[i].path) && strlen(rules[i].path) > deepest[rules[i].kind])
            deepest[rules[i].kind] = strlen(rules[i].path);
    if (deepest[RULE_HIDE_FORCED] ||
        (deepest[RULE_HIDE] > deepest[RULE_READ] && deepest[RULE_HIDE] >= deepest[RULE_WRITE]))
        return STEP_HIDE;
    return (deepest[RULE_WRITE] || deepest[RULE_WORK]) && !deepest[RULE_RO_FORCED] ? STEP_WRITE
                                                                                   : STEP_READ;
}

static void check_plan(const struct plan *plan, const struct rule *rules, size_t count,
                       const char *path)
{
    enum step_kind kind = plan_step_at(plan, path)->kind;

    /* The guard holds these where the view does not. */
    for (size_t i = 0; i < count; i++)
        if (kind == STEP_WRITE && rules[i].kind == RULE_RO_FORCED &&
            path_within(path, rules[i].path))
            kind = STEP_READ;
    CU_ASSERT(kind == by_the_manual(rules, count, path));
}

TEST(random_rules_in_any_order_give_the_view_that_the_manual_describes)
{
    const enum rule_kind kinds[] = {RULE_READ,  RULE_READ,      RULE_WORK,
                                    RULE_WRITE, RULE_WRITE,     RULE_HIDE,
                                    RULE_HIDE,  RULE_RO_FORCED, RULE_HIDE_FORCED};
    unsigned seed = 20;

    for (int round = 0; round < 500; round++) {
        struct rule rules[8];
        struct rule reversed[COUNT_OF(rules)];
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            rules[i] = reversed[COUNT_OF(rules) - 1 - i] = (struct rule){
                .kind = kinds[(size_t)rand_r(&seed) % COUNT_OF(kinds)], .path = random_path(&seed)};
        struct plan plan = plan_of(rules, COUNT_OF(rules));
        struct plan other = plan_of(reversed, COUNT_OF(rules));
        CHECK_TEXT(describe(&other), describe(&plan));
        for (int probe = 0; probe < 10; probe++)
            check_plan(&plan, rules, COUNT_OF(rules), random_path(&seed));
    }
}
