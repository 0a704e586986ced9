#include "tests/unit/unit.h"

#include "lib/host/address.h"
#include "lib/host/host_pattern.h"

/* "KIND WHAT PORT", or the error. */
static const char *parsed(const char *text)
{
    static const char *const kinds[] = {"any", "name", "below", "range"};
    char address[INET6_ADDRSTRLEN];
    struct host_pattern pattern;
    struct error err;

    if (!host_pattern_parse(&pattern, unit_arena(), text, &err))
        return arena_strdup(unit_arena(), err.text);
    if (pattern.kind != PATTERN_ADDRESSES)
        return arena_printf(unit_arena(), "%s %s %u", kinds[pattern.kind], pattern.name,
                            pattern.port);
    address_format(address, &pattern.address);
    return arena_printf(unit_arena(), "range %s/%u %u", address, pattern.prefix_bits, pattern.port);
}

static int local_port(const char *text)
{
    struct host_pattern pattern;
    struct error err;

    return host_pattern_parse(&pattern, unit_arena(), text, &err)
               ? host_pattern_local_port(&pattern)
               : -1;
}

TEST(a_pattern_is_a_name_its_subdomains_or_everything_with_an_optional_port)
{
    CHECK_TEXT(parsed("example.com"), "name example.com 0");
    CHECK_TEXT(parsed("Example.COM.:443"), "name example.com 443");
    CHECK_TEXT(parsed("intranet"), "name intranet 0");
    CHECK_TEXT(parsed("*.example.com:65535"), "below example.com 65535");
    CHECK_TEXT(parsed("*"), "any  0");
    CHECK_TEXT(parsed("*:22"), "any  22");
}

TEST(a_pattern_is_an_address_or_range_of_either_family)
{
    CHECK_TEXT(parsed("192.0.2.1:80"), "range 192.0.2.1/128 80");
    CHECK_TEXT(parsed("10.0.0.0/8"), "range 10.0.0.0/104 0");
    CHECK_TEXT(parsed("10.0.0.0/8:5432"), "range 10.0.0.0/104 5432");
    CHECK_TEXT(parsed("[2001:DB8:0::1]:443"), "range 2001:db8::1/128 443");
    CHECK_TEXT(parsed("[fe80::1%eth0]"), "range fe80::1/128 0");
    CHECK_TEXT(parsed("[::ffff:192.0.2.1]"), "range 192.0.2.1/128 0");
    CHECK_TEXT(parsed("2001:db8::1"), "range 2001:db8::1/128 0");
    CHECK_TEXT(parsed("::1"), "range ::1/128 0");
    CHECK_TEXT(parsed("2001:db8::/32"), "range 2001:db8::/32 0");
    CHECK_TEXT(parsed("[2001:db8::/32]:443"), "range 2001:db8::/32 443");
    CHECK_TEXT(parsed("[2001:db8::]/32:443"), "range 2001:db8::/32 443");
}

TEST(a_mistaken_pattern_is_told_how_to_be_written)
{
    CHECK_CONTAINS(parsed("https://example.com/a"), "write only its host, as in \"example.com\"");
    CHECK_CONTAINS(parsed("example.com/api"), "write only the host, as in \"example.com\"");
    CHECK_CONTAINS(parsed("a.*.com"), "has a wildcard inside");
    CHECK_CONTAINS(parsed("*example.com"), "has a wildcard inside");
    CHECK_CONTAINS(parsed("bücher.example"), "\"xn--\"");
    CHECK_CONTAINS(parsed("::1:8080"), "write \"[::1]:8080\" for a port, or \"[::1:8080]\"");
    CHECK_CONTAINS(parsed("::1:50000"), "write \"[::1]:50000\"");
    CHECK_CONTAINS(parsed(":22"), "write \"*:22\"");
    CHECK_CONTAINS(parsed("010.0.0.1"), "reads as the address 8.0.0.1");
    CHECK_CONTAINS(parsed("10.0.0.0/33"), "write 0 to 32");
    CHECK_CONTAINS(parsed("example.com:080"), "no leading zero");
}

TEST(what_is_no_pattern_is_refused)
{
    static const char *const texts[] = {
        "",
        ".",
        "*.",
        "a..b",
        ".a.test",
        "a b",
        "a%2eb",
        "user@a.test",
        "a.test:",
        "a.test:0",
        "a.test:65536",
        "a.test:+1",
        "*.192.0.2.1",
        "1.2.3.256",
        "[",
        "[]",
        "[::1",
        "[::1]x",
        "[::1]:",
        "[a.test]",
        "[192.0.2.1]",
        "[::g]",
        "[::%\n1%1]:8",
        "[::%a b]",
        "[::/8]/8",
        "::/129",
        "10.0.0.0/",
        "*/8",
        "a:b:c",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(local_port(texts[i]) < 0 ? "refused" : texts[i], "refused");
}

TEST(only_one_port_of_localhost_is_a_local_port)
{
    CU_ASSERT_EQUAL(local_port("LocalHost:5173"), 5173);
    CU_ASSERT_EQUAL(local_port("127.0.0.1:5173"), 5173);
    CU_ASSERT_EQUAL(local_port("[::1]:5173"), 5173);
    CU_ASSERT_EQUAL(local_port("localhost"), 0);
    CU_ASSERT_EQUAL(local_port("*:5173"), 0);
    CU_ASSERT_EQUAL(local_port("*.localhost:5173"), 0);
    CU_ASSERT_EQUAL(local_port("127.0.0.2:5173"), 0);
}
