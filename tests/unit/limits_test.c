#include "lib/policy/encoding.h"
#include "lib/policy/load.h"
#include "tests/unit/unit.h"

/* The limit's value, or the error. */
static const char *load(enum limit kind, const char *key, const char *value)
{
    struct policy_sources sources = {0};
    struct policy policy;
    struct error err;

    VEC_PUSH(unit_arena(), &sources.settings,
             TEXT("{\"sandbox\": {\"limits\": {\"%s\": %s}}}", key, value));
    return policy_load(&policy, unit_arena(), &sources, &err)
               ? TEXT("%ld", policy.limits[kind].value)
               : TEXT("%s", err.text);
}

TEST(a_size_is_read_as_people_spell_it)
{
    static const char *const spellings[] = {"\"2G\"",    "\"2g\"",    "\"2GB\"",
                                            "\"2 GiB\"", "\"2048M\"", "2147483648"};

    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        CHECK_TEXT(load(LIMIT_MEMORY, "memory", spellings[i]), "2147483648");
}

TEST(a_whole_number_with_a_decimal_point_may_pass_32_bits)
{
    CHECK_TEXT(load(LIMIT_MEMORY, "memory", "4294967296.0"), "4294967296");
    CHECK_CONTAINS(load(LIMIT_MEMORY, "memory", "4294967296.5"), "such as \"512M\"");
}

TEST(cores_and_times_have_units)
{
    CHECK_TEXT(load(LIMIT_CPU, "cpu", "2"), "200");
    CHECK_TEXT(load(LIMIT_CPU, "cpu", "\"150%\""), "150");
    CHECK_TEXT(load(LIMIT_TIMEOUT, "timeout", "90"), "90");
    CHECK_TEXT(load(LIMIT_TIMEOUT, "timeout", "\"10m\""), "600");
    CHECK_TEXT(load(LIMIT_TIMEOUT, "timeout", "\"2h\""), "7200");
}

TEST(an_amount_that_is_unclear_or_out_of_range_is_refused_with_an_example)
{
    static const char *const wrong[] = {"512",  "\"1.5G\"", "\"-1G\"", "\"G\"",
                                        "\"\"", "true",     "\"2X\"",  "\"99999999999999999999T\"",
                                        "0",    "[1]"};

    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_CONTAINS(load(LIMIT_MEMORY, "memory", wrong[i]), "such as \"512M\"");
    CHECK_CONTAINS(load(LIMIT_CPU, "cpu", "0.5"), "such as \"150%\"");
    CHECK_CONTAINS(load(LIMIT_TIMEOUT, "timeout", "\"1M\""), "such as \"10m\"");
    CHECK_CONTAINS(load(LIMIT_TIMEOUT, "timeout", "\"15d\""), "from 1s to 14d");
}

TEST(the_largest_limit_on_memory_reaches_another_process)
{
    struct policy_sources sources = {0};
    struct policy policy;
    struct policy decoded;
    struct error err;

    VEC_PUSH(unit_arena(), &sources.settings, "{\"sandbox\": {\"limits\": {\"memory\": \"64T\"}}}");
    CU_ASSERT_FATAL(policy_load(&policy, unit_arena(), &sources, &err));
    const char *text = policy_encode(unit_arena(), &policy, POLICY_WITH_PASSWORDS);
    CU_ASSERT(policy_decode(&decoded, unit_arena(), text, &err));
    CU_ASSERT_EQUAL(decoded.limits[LIMIT_MEMORY].value, LIMIT_MOST);
}
