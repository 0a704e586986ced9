#include "tests/unit/unit.h"

#include "policyd/rate_limit.h"

/* Calls until one is refused, and returns how many were not. */
static int flood(struct admission *admission, uid_t uid, bool enrolled)
{
    int count = 0;

    while (count < 3000 &&
           admission_line_up(admission, &(struct visitor){count, {.uid = uid}, enrolled}))
        count++;
    return count;
}

/* Returns how many were due. */
static int serve(struct admission *admission, long now, bool keep)
{
    struct visitor visitor;
    int count = 0;

    while (admission_next(admission, &visitor, now)) {
        count++;
        if (keep)
            admission_seat(admission, count);
    }
    return count;
}

TEST(an_account_at_its_limit_of_connections_leaves_the_others_theirs)
{
    struct admission admission = {0};

    CU_ASSERT_EQUAL(flood(&admission, 1000, true), ADMISSION_OPEN);
    CU_ASSERT_EQUAL(serve(&admission, 1, true), ADMISSION_OPEN);
    CU_ASSERT_EQUAL(flood(&admission, 1000, true), 0);
    CU_ASSERT_EQUAL(flood(&admission, 1001, true), ADMISSION_OPEN);
    admission_release(&admission, 7);
    CU_ASSERT_EQUAL(flood(&admission, 1000, true), 1);
    arena_free(&admission.arena);
}

TEST(accounts_take_turns_and_each_keeps_its_order)
{
    struct admission admission = {0};
    struct visitor visitor;
    int next[2] = {0};

    flood(&admission, 1000, true);
    flood(&admission, 1001, true);
    for (int round = 1; round <= 5; round++) {
        for (int i = 0; i < 2 && admission_next(&admission, &visitor, 1); i++)
            CU_ASSERT_EQUAL(visitor.socket, next[visitor.peer.uid % 2]++);
        CU_ASSERT(next[0] == round && next[1] == round);
    }
    arena_free(&admission.arena);
}

TEST(short_connections_wait_for_a_steady_rate_after_a_burst)
{
    struct admission admission = {0};

    CU_ASSERT_EQUAL(admission_delay(&admission, 5000, 99), 99);
    flood(&admission, 1000, true);
    CU_ASSERT_EQUAL(admission_delay(&admission, 5000, 99), 0);
    CU_ASSERT_EQUAL(serve(&admission, 5000, false), ADMISSION_OPEN);
    flood(&admission, 1000, true);
    CU_ASSERT_EQUAL(admission_delay(&admission, 5000, 99), 1000 / ADMISSION_PER_SECOND);
    CU_ASSERT_EQUAL(serve(&admission, 6000, false), ADMISSION_PER_SECOND);
    arena_free(&admission.arena);
}

TEST(users_who_are_not_enrolled_share_one_small_allowance_and_root_has_no_limit)
{
    struct admission admission = {0};

    CU_ASSERT_EQUAL(flood(&admission, 100000, false), ADMISSION_STRANGERS_OPEN);
    CU_ASSERT_EQUAL(flood(&admission, 100001, false), 0);
    CU_ASSERT_EQUAL(flood(&admission, 0, false), 3000);
    CU_ASSERT_EQUAL(serve(&admission, 1, false), 3000 + ADMISSION_STRANGERS_OPEN);
    arena_free(&admission.arena);
}
