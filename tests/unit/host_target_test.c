#include "tests/unit/unit.h"

#include "lib/host/host_target.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

static const char *canonical(const char *authority)
{
    struct host_target target;

    if (!host_target_parse_authority(&target, authority, strlen(authority), 80))
        return "invalid";
    return host_target_format(arena_alloc(unit_arena(), HOST_TARGET_TEXT_SIZE), &target, 80);
}

TEST(a_name_loses_its_capitals_and_final_dot)
{
    CHECK_TEXT(canonical("OK.Test."), "ok.test");
    CHECK_TEXT(canonical("_a-1.0x.test:8080"), "_a-1.0x.test:8080");
}

TEST(every_spelling_of_an_address_becomes_the_same)
{
    static const char *const spellings[] = {
        "192.0.2.1",  "192.0.2.1.",         "3221225985",
        "0xC0000201", "0300.0.02.01",       "192.513",
        "0xc0.0.513", "[::ffff:192.0.2.1]", "[0:0:0:0:0:FFFF:c000:0201]:80",
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        CHECK_TEXT(canonical(spellings[i]), "192.0.2.1");
    CHECK_TEXT(canonical("[2001:DB8:0:0::01]:443"), "[2001:db8::1]:443");
}

TEST(what_could_be_read_two_ways_is_no_host)
{
    static const char *const texts[] = {
        "",          ".",          "ok.test..",   "ok%2etest",     "ok.test%00",
        "a@ok.test", "ok.test ",   "ok\\.test",   "ök.test",       "1.2.3.4.5",
        "1.2.3.256", "4294967296", "08.0.0.1",    "ok.1",          "0x",
        "::1",       "[::1%lo]",   "[::1]x",      "[ok.test]",     "[1.2.3.4]",
        "ok.test:",  "ok.test:0",  "ok.test:080", "ok.test:65616", "ok.test:1:2",
    };
    struct host_target target;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(canonical(texts[i]), "invalid");
    CU_ASSERT_FALSE(host_target_parse(&target, "no.test\0.ok.test", 16, 80));
    CU_ASSERT_FALSE(host_target_parse(&target, "::1\0:2", 6, 80));
}

TEST(a_name_is_no_longer_than_dns_allows)
{
    char name[HOST_NAME_LIMIT + 1];
    struct host_target target;

    memset(name, 'a', sizeof(name));
    CU_ASSERT_FALSE(host_target_parse(&target, name, 64, 80));
    name[63] = name[127] = name[191] = '.';
    CU_ASSERT_TRUE(host_target_parse(&target, name, HOST_NAME_LIMIT, 80));
    CU_ASSERT_FALSE(host_target_parse(&target, name, HOST_NAME_LIMIT + 1, 80));
}

static bool libc_reads_as_address(const char *name)
{
    struct addrinfo *found;

    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) != 0)
        return false;
    freeaddrinfo(found);
    return true;
}

TEST(a_canonical_host_is_its_own_form_and_the_resolver_agrees_on_its_kind)
{
    static const char *const pieces[] = {
        "0", "1", "7", "9", "127", "255",     "256", "0x", "0X7f", "a", "F", "Test",
        ".", ".", ".", ":", "::",  "::ffff:", "[",   "]",  "%",    "-", " ", "1.2.3.4",
    };
    unsigned seed = 1;
    size_t addresses = 0;
    size_t names = 0;

    for (int round = 0; round < 50000; round++) {
        char text[HOST_TARGET_TEXT_SIZE];
        char *end = text;
        struct host_target first;
        struct host_target second;

        for (int left = 1 + rand_r(&seed) % 6; left > 0; left--)
            end = stpcpy(end, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        if (!host_target_parse(&first, text, strlen(text), 443))
            continue;
        addresses += first.is_address;
        names += !first.is_address;
        host_target_format(text, &first, 0);
        if (!host_target_parse_authority(&second, text, strlen(text), 0) ||
            !host_target_equal(&first, &second) ||
            !address_equal(&first.address, &second.address) ||
            libc_reads_as_address(first.name) != first.is_address || strpbrk(text, "FTX% ")) {
            CHECK_TEXT(text, "a stable form");
            return;
        }
    }
    CU_ASSERT_TRUE(addresses > 1000 && names > 1000);
}
