#include "tests/unit/unit.h"

#include "policyd/admission.h"

/* Opens connections until one is refused, and returns how many were not. */
static int flood(struct admission *admission, uid_t uid, bool enrolled, long now, bool keep)
{
    int count = 0;

    for (struct place *place;
         count < 3000 && (place = admission_ask(admission, uid, enrolled, now));)
        place->worker = keep ? ++count : (++count, 0);
    return count;
}

TEST(an_account_at_its_limit_of_connections_leaves_the_others_theirs)
{
    struct admission admission = {0};

    CU_ASSERT_EQUAL(flood(&admission, 1000, true, 1, true), ADMISSION_OPEN);
    CU_ASSERT_PTR_NULL(admission_ask(&admission, 1000, true, 1000000));
    CU_ASSERT_PTR_NOT_NULL(admission_ask(&admission, 1001, true, 1));
    admission_release(&admission, 7);
    CU_ASSERT_EQUAL(flood(&admission, 1000, true, 1000000, true), 1);
    arena_free(&admission.arena);
}

TEST(short_connections_are_admitted_at_a_steady_rate_after_a_burst)
{
    struct admission admission = {0};

    CU_ASSERT_EQUAL(flood(&admission, 1000, true, 5000, false), ADMISSION_OPEN);
    CU_ASSERT_EQUAL(flood(&admission, 1000, true, 6000, false), ADMISSION_PER_SECOND);
    arena_free(&admission.arena);
}

TEST(users_who_are_not_enrolled_share_one_small_allowance_and_root_has_no_limit)
{
    struct admission admission = {0};

    CU_ASSERT_EQUAL(flood(&admission, 100000, false, 1, true), ADMISSION_STRANGERS_OPEN);
    CU_ASSERT_EQUAL(flood(&admission, 100001, false, 1, true), 0);
    CU_ASSERT_EQUAL(flood(&admission, 0, false, 1, false), 3000);
    arena_free(&admission.arena);
}
