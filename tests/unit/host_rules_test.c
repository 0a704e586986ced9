#include "tests/unit/unit.h"

#include "lib/host/host_rules.h"

#include <string.h>

static void add_all(host_rule_list *list, const char *patterns)
{
    char *rest = arena_strdup(unit_arena(), patterns);
    struct error err;

    for (const char *text; (text = strtok_r(rest, " ", &rest));)
        CU_ASSERT_TRUE(host_rules_add(list, unit_arena(), text, "policy.conf:12", &err));
}

/*
 * The reason for the verdict on `authority`, on a machine that has 192.0.2.99. The lists are
 * separated by blanks. `resolved` is what a lookup gives, or NULL for no lookup.
 */
static const char *reason(const char *allowed, const char *denied, const char *authority,
                          const char *resolved)
{
    struct host_rules rules = {.unlisted_remedy = "ask an admin"};
    struct in6_addr addresses[2];
    struct in6_addr own;
    struct host_target target;
    char text[512];

    add_all(&rules.allowed, allowed);
    add_all(&rules.denied, denied);
    CU_ASSERT(address_parse(&own, "192.0.2.99"));
    CU_ASSERT_FATAL(!resolved || address_parse(addresses, resolved));
    if (!host_target_parse_authority(&target, authority, strlen(authority), 443))
        return "invalid";
    struct host_verdict verdict = host_rules_judge(&rules, &target);
    if (resolved || host_target_addresses(addresses, &target) > 0)
        verdict = host_rules_judge_address(&rules, &target, addresses,
                                           &(address_list){.items = &own, .count = 1});
    host_rules_explain(text, sizeof(text), &rules, &target, &verdict);
    return arena_printf(unit_arena(), "%s: %s", verdict.outcome == HOST_ALLOWED ? "yes" : "no",
                        text);
}

#define CHECK_ALLOWED(...) CHECK_CONTAINS(reason(__VA_ARGS__), "yes: ")
#define CHECK_REFUSED(...) CHECK_CONTAINS(reason(__VA_ARGS__), "no: ")

TEST(a_verdict_names_the_deciding_rule_or_the_remedy)
{
    CHECK_TEXT(reason("b.test A.test", "", "a.test", NULL),
               "yes: network.allowedDomains \"A.test\" (policy.conf:12)");
    CHECK_TEXT(reason("a.test", "*.test", "a.test", NULL),
               "no: network.deniedDomains \"*.test\" (policy.conf:12)");
    CHECK_TEXT(reason("", "", "a.test", NULL), "no: not in network.allowedDomains; ask an admin");
}

TEST(a_wildcard_covers_subdomains_at_any_depth_and_nothing_else)
{
    CHECK_ALLOWED("*.a.test", "", "x.y.a.test", NULL);
    CHECK_REFUSED("*.a.test", "", "a.test", NULL);
    CHECK_REFUSED("*.a.test", "", "xa.test", NULL);
    CHECK_REFUSED("*.a.test", "", "x.a.test.b.test", NULL);
    CHECK_REFUSED("a.test", "", "x.a.test", NULL);
}

TEST(a_rule_with_a_port_covers_only_that_port)
{
    CHECK_ALLOWED("a.test:22", "", "a.test:22", NULL);
    CHECK_REFUSED("a.test:22", "", "a.test:23", NULL);
    CHECK_ALLOWED("a.test", "*:22", "a.test:23", NULL);
    CHECK_REFUSED("a.test", "*:22", "a.test:22", NULL);
}

TEST(a_range_covers_addresses_of_its_own_family_and_no_names)
{
    CHECK_ALLOWED("172.16.0.0/12", "", "172.31.255.255", NULL);
    CHECK_REFUSED("172.16.0.0/12", "", "172.32.0.0", NULL);
    CHECK_ALLOWED("2001:db8::/33", "", "[2001:db8:7fff::1]", NULL);
    CHECK_REFUSED("2001:db8::/33", "", "[2001:db8:8000::1]", NULL);
    CHECK_REFUSED("::/0", "", "192.0.2.1", NULL);
    CHECK_REFUSED("0.0.0.0/0", "", "[2001:db8::1]", NULL);
    CHECK_REFUSED("10.0.0.0/8", "", "a.test", "10.0.0.1");
}

TEST(an_allowed_name_may_lead_to_public_and_private_addresses)
{
    static const char *const ordinary[] = {"192.0.2.1",          "10.0.0.1",        "192.168.1.1",
                                           "100.64.0.1",         "2001:db8::1",     "fd12::1",
                                           "64:ff9b::192.0.2.1", "2002:c000:201::1"};

    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        CHECK_ALLOWED("a.test", "", "a.test", ordinary[i]);
}

TEST(an_allowed_name_may_not_lead_to_a_reserved_address)
{
    static const char *const reserved[][2] = {
        {"127.9.9.9", "loopback"},
        {"::1", "loopback"},
        {"::ffff:127.0.0.1", "loopback"},
        {"0.1.2.3", "unspecified"},
        {"::", "unspecified"},
        {"169.254.1.1", "link-local"},
        {"febf::1", "link-local"},
        {"239.1.1.1", "multicast"},
        {"ff02::1", "multicast"},
        {"255.255.255.255", "broadcast"},
        {"192.0.2.99", "this machine"},
        {"169.254.169.254", "metadata"},
        {"100.100.100.200", "metadata"},
        {"168.63.129.16", "metadata"},
        {"192.0.0.192", "metadata"},
        {"fd00:ec2::254", "metadata"},
        {"fd20:ce::254", "metadata"},
        {"fd00:c1::a9fe:a9fe", "metadata"},
        {"fd00:42::42", "metadata"},
        {"fd00:a9fe:a9fe::1", "metadata"},
        {"fd00:100::100:200", "metadata"},
        {"64:ff9b::a9fe:a9fe", "metadata"},
        {"64:ff9b:1::7f00:1", "loopback"},
        {"2002:c000:263::1", "this machine"},
        {"::127.0.0.1", "loopback"},
    };

    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        CHECK_CONTAINS(reason("a.test *", "", "a.test", reserved[i][0]), reserved[i][1]);
    CHECK_TEXT(reason("a.test", "", "a.test", "::1"),
               "no: it resolves to ::1, a loopback address; that takes \"[::1]:443\" in "
               "network.allowedDomains");
}

TEST(a_denied_address_is_refused_behind_a_name_and_inside_ipv6)
{
    CHECK_TEXT(reason("a.test", "10.0.0.0/8", "a.test", "10.1.1.1"),
               "no: it resolves to 10.1.1.1, in network.deniedDomains \"10.0.0.0/8\" "
               "(policy.conf:12)");
    CHECK_REFUSED("a.test 10.1.1.1", "10.0.0.0/8", "a.test", "10.1.1.1");
    CHECK_REFUSED("64:ff9b::/96", "10.0.0.0/8", "[64:ff9b::10.1.1.1]", NULL);
    CHECK_ALLOWED("a.test", "10.0.0.0/8:22", "a.test", "10.1.1.1");
}

TEST(only_a_rule_for_the_address_and_port_opens_a_reserved_address)
{
    CHECK_ALLOWED("a.test 169.254.0.0/16", "", "a.test", "169.254.1.1");
    CHECK_ALLOWED("* 192.0.2.99:443", "", "192.0.2.99", NULL);
    CHECK_REFUSED("* 192.0.2.99:80", "", "192.0.2.99", NULL);
    CHECK_ALLOWED("*", "", "192.0.2.1", NULL);
    CHECK_REFUSED("*", "", "169.254.169.254", NULL);
    CHECK_REFUSED("*:443", "", "127.0.0.1", NULL);
    CHECK_REFUSED("*", "", "localhost", NULL);
    CHECK_REFUSED("*", "", "app.localhost", NULL);
}

TEST(the_three_spellings_of_localhost_are_allowed_and_denied_together)
{
    static const char *const spellings[] = {"localhost:5173", "127.0.0.1:5173", "[::1]:5173"};

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        for (size_t j = 0; j < COUNT_OF(spellings); j++) {
            CHECK_ALLOWED(spellings[i], "", spellings[j], NULL);
            CHECK_REFUSED(spellings[j], spellings[i], spellings[j], NULL);
        }
        CHECK_REFUSED(spellings[i], "", "localhost:5174", NULL);
        CHECK_REFUSED(spellings[i], "", "127.0.0.2:5173", NULL);
        CHECK_REFUSED(spellings[i], "", "0.0.0.0:5173", NULL);
    }
}

TEST(a_listed_name_below_localhost_leads_to_loopback_unless_that_is_denied)
{
    CHECK_ALLOWED("*.localhost", "", "app.localhost", NULL);
    CHECK_ALLOWED("* app.localhost", "", "app.localhost", NULL);
    CHECK_REFUSED("*.localhost", "localhost", "app.localhost", NULL);
    CHECK_REFUSED("*.localhost", "", "localhost", NULL);
}

static enum host_outcome on_any_port(const char *allowed, const char *denied)
{
    struct host_rules rules = {0};

    add_all(&rules.allowed, allowed);
    add_all(&rules.denied, denied);
    return host_rules_judge_any_port(&rules, &(struct host_target){.name = "db.test"}).outcome;
}

TEST(a_name_resolves_if_any_port_of_it_is_allowed)
{
    CU_ASSERT_EQUAL(on_any_port("db.test", "*:22"), HOST_ALLOWED);
    CU_ASSERT_EQUAL(on_any_port("db.test:22 *.test:5432 *:22", "*:22"), HOST_ALLOWED);
    CU_ASSERT_EQUAL(on_any_port("db.test:22 other.test:80", "*:22"), HOST_DENIED);
    CU_ASSERT_EQUAL(on_any_port("db.test:22 *", "*.test"), HOST_DENIED);
    CU_ASSERT_EQUAL(on_any_port("other.test 0.0.0.0/0", ""), HOST_UNLISTED);
}
