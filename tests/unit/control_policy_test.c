#include "tests/unit/unit.h"

#include "lib/policy/schema/field.h"
#include "proxy/control/policy.h"

static enum host_outcome judge(const struct policy *authority, const struct policy *session,
                               const char *resolved)
{
    static const struct host_target target = {.name = "ok.test", .port = 443};
    struct host_rules rules;
    struct in6_addr address;
    struct error err;

    CU_ASSERT(control_join_rules(&rules, unit_arena(), authority, session, &err));
    CU_ASSERT(address_parse(&address, resolved));
    return host_rules_judge_address(&rules, &target, &address, &(address_list){0}).outcome;
}

TEST(the_proxy_lets_copilots_hosts_lead_to_private_addresses_only_with_allow_local_network)
{
    struct origin origin = {.scope = SCOPE_USER, .source = "test", .dialect = DIALECT_COPILOT};
    struct policy empty;
    struct policy policy;

    fields_set_defaults(&empty, unit_arena());
    empty.unlisted_remedy = "";
    policy = empty;
    VEC_PUSH(unit_arena(), &policy.allowed_domains, (struct policy_text){"ok.test", origin});
    CU_ASSERT_EQUAL(judge(&policy, NULL, "192.0.2.1"), HOST_ALLOWED);
    CU_ASSERT_EQUAL(judge(&policy, NULL, "10.0.0.2"), HOST_RESERVED);
    CU_ASSERT_EQUAL(judge(&empty, &policy, "10.0.0.2"), HOST_RESERVED);
    policy.local_network.on = true;
    CU_ASSERT_EQUAL(judge(&policy, NULL, "10.0.0.2"), HOST_ALLOWED);
    CU_ASSERT_EQUAL(judge(&empty, &policy, "10.0.0.2"), HOST_ALLOWED);
}
