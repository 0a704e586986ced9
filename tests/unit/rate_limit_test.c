#include "tests/unit/unit.h"

#include "policyd/rate_limit.h"

/* Calls until one is refused, and returns how many were not. */
static int flood(struct rate_limit *rate_limit, uid_t uid, bool enrolled)
{
    int count = 0;

    while (count < 3000 &&
           rate_limit_line_up(rate_limit, &(struct peer){count, {.uid = uid}, enrolled}))
        count++;
    return count;
}

/* Returns how many were due. */
static int serve(struct rate_limit *rate_limit, long now, bool keep)
{
    struct peer peer;
    int count = 0;

    while (rate_limit_next(rate_limit, &peer, now)) {
        count++;
        if (keep)
            rate_limit_seat(rate_limit, count);
    }
    return count;
}

TEST(an_account_at_its_limit_of_connections_leaves_the_others_theirs)
{
    struct rate_limit rate_limit = {0};

    CU_ASSERT_EQUAL(flood(&rate_limit, 1000, true), RATE_LIMIT_OPEN);
    CU_ASSERT_EQUAL(serve(&rate_limit, 1, true), RATE_LIMIT_OPEN);
    CU_ASSERT_EQUAL(flood(&rate_limit, 1000, true), 0);
    CU_ASSERT_EQUAL(flood(&rate_limit, 1001, true), RATE_LIMIT_OPEN);
    rate_limit_release(&rate_limit, 7);
    CU_ASSERT_EQUAL(flood(&rate_limit, 1000, true), 1);
    arena_free(&rate_limit.arena);
}

TEST(accounts_take_turns_and_each_keeps_its_order)
{
    struct rate_limit rate_limit = {0};
    struct peer peer;
    int next[2] = {0};

    flood(&rate_limit, 1000, true);
    flood(&rate_limit, 1001, true);
    for (int round = 1; round <= 5; round++) {
        for (int i = 0; i < 2 && rate_limit_next(&rate_limit, &peer, 1); i++)
            CU_ASSERT_EQUAL(peer.socket, next[peer.peer.uid % 2]++);
        CU_ASSERT(next[0] == round && next[1] == round);
    }
    arena_free(&rate_limit.arena);
}

TEST(short_connections_wait_for_a_steady_rate_after_a_burst)
{
    struct rate_limit rate_limit = {0};

    CU_ASSERT_EQUAL(rate_limit_delay(&rate_limit, 5000, 99), 99);
    flood(&rate_limit, 1000, true);
    CU_ASSERT_EQUAL(rate_limit_delay(&rate_limit, 5000, 99), 0);
    CU_ASSERT_EQUAL(serve(&rate_limit, 5000, false), RATE_LIMIT_OPEN);
    flood(&rate_limit, 1000, true);
    CU_ASSERT_EQUAL(rate_limit_delay(&rate_limit, 5000, 99), 1000 / RATE_LIMIT_PER_SECOND);
    CU_ASSERT_EQUAL(serve(&rate_limit, 6000, false), RATE_LIMIT_PER_SECOND);
    arena_free(&rate_limit.arena);
}

TEST(users_who_are_not_enrolled_share_one_small_allowance_and_root_has_no_limit)
{
    struct rate_limit rate_limit = {0};

    CU_ASSERT_EQUAL(flood(&rate_limit, 100000, false), RATE_LIMIT_STRANGERS_OPEN);
    CU_ASSERT_EQUAL(flood(&rate_limit, 100001, false), 0);
    CU_ASSERT_EQUAL(flood(&rate_limit, 0, false), 3000);
    CU_ASSERT_EQUAL(serve(&rate_limit, 1, false), 3000 + RATE_LIMIT_STRANGERS_OPEN);
    arena_free(&rate_limit.arena);
}
