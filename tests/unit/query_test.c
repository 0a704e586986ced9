#include "tests/unit/unit.h"

#include "proxy/direct/query.h"

#include <string.h>

#define HEADER "id\1\0\0\1\0\0\0\0\0\0"
#define QUESTION "\2Ok\4test\0\0\1\0\1"
#define READ(query, text) read_bytes(query, text, sizeof(text) - 1)

static enum query_code read_bytes(struct query *query, const char *bytes, size_t length)
{
    *query = (struct query){.length = length};
    memcpy(query->packet, bytes, length);
    return query_read(query);
}

TEST(a_dns_reply_repeats_the_question_and_answers_only_its_type)
{
    static const char reply[] =
        "id\x85\x80\0\1\0\1\0\0\0\0" QUESTION "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4addr";
    struct query query;

    CU_ASSERT_EQUAL(READ(&query, "id\1\x20\0\1\0\0\0\0\0\1" QUESTION "an option"), QUERY_GOOD);
    CHECK_TEXT(query.host.name, "ok.test");
    query_give(&query, QUERY_TYPE_AAAA, &in6addr_loopback);
    query_give(&query, QUERY_TYPE_A, "addr");
    query_finish(&query, QUERY_GOOD);
    CU_ASSERT_EQUAL(query.length, sizeof(reply) - 1);
    CU_ASSERT_EQUAL(memcmp(query.packet, reply, sizeof(reply) - 1), 0);
}

TEST(a_dns_packet_that_is_cut_short_or_is_a_reply_asks_for_nothing)
{
    static const char whole[] = HEADER QUESTION;
    struct query query;

    for (size_t length = 0; length < sizeof(whole) - 1; length++)
        CU_ASSERT_EQUAL(read_bytes(&query, whole, length),
                        length < sizeof(HEADER) - 1 ? QUERY_IGNORED : QUERY_MALFORMED);
    CU_ASSERT_EQUAL(READ(&query, "id\x81\0\0\1\0\0\0\0\0\0" QUESTION), QUERY_IGNORED);
    CU_ASSERT_EQUAL(READ(&query, HEADER "\xc0\x0c\0\1\0\1"), QUERY_MALFORMED);
}

TEST(a_dns_label_with_a_dot_or_a_nul_names_no_host)
{
    struct query query;

    CU_ASSERT_EQUAL(READ(&query, HEADER "\7ok.test\0\0\1\0\1"), QUERY_NO_SUCH_NAME);
    CU_ASSERT_EQUAL(READ(&query, HEADER "\2ok\6test\0x\0\0\1\0\1"), QUERY_NO_SUCH_NAME);
    CU_ASSERT_EQUAL(READ(&query, HEADER "\0\0\2\0\1"), QUERY_NO_SUCH_NAME);
}
