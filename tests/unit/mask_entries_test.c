/* Which value a mask takes, where it may go, and what a session can change about that. */
#include "proxy/control/policy.h"
#include "proxy/mask/entries.h"
#include "tests/unit/unit.h"

#include <string.h>

#define PUSH(list, ...) VEC_PUSH(unit_arena(), list, __VA_ARGS__)

static const struct origin managed_origin = {.scope = SCOPE_MANAGED, .source = "managed"};
static const struct origin own_origin = {.scope = SCOPE_FLAG, .source = "flag"};

static struct policy_mask mask_of(struct origin origin, const char *name, const char *host)
{
    struct policy_mask mask = {.origin = origin, .target = name};

    if (host)
        PUSH(&mask.inject_hosts, host);
    return mask;
}

/* Each kind from `first` on has a value. Returns the secret, which has no value if it is denied. */
static struct secret secret_of(struct policy_mask mask, enum proxy_value first, const char **shown)
{
    static const char *const texts[] = {"stored-1", "handed-1", "callers-1"};
    struct proxy proxy = {.notices.socket = -1};

    PUSH(&proxy.policy.masked_variables, mask);
    for (int kind = VALUE_VARIABLE; kind >= (int)first; kind--)
        PUSH(&proxy.values, (struct given_value){(enum proxy_value)kind, mask.target,
                                                 (char *)texts[kind], strlen(texts[kind]), false});
    proxy.arena = *unit_arena();
    struct masks masks = mask_entries(&proxy, "seed", NULL, &(given_values){0});
    *unit_arena() = proxy.arena;
    *shown = masks.answers.items[0].text ?: "(denied)";
    return proxy.secrets.count ? proxy.secrets.items[0] : (struct secret){0};
}

static bool goes_to(const struct secret *secret, const char *authority)
{
    struct host_target target;

    return host_target_parse_authority(&target, authority, strlen(authority), 443) &&
           secret_goes_to(secret, &target, true);
}

TEST(roots_store_wins_over_the_login_and_that_over_the_caller)
{
    struct policy_mask mask = mask_of(managed_origin, "KEY", "a.test");
    const char *shown;

    CHECK_TEXT(secret_of(mask, VALUE_STORED, &shown).value, "stored-1");
    CHECK_TEXT(secret_of(mask, VALUE_HANDED, &shown).value, "handed-1");
    CHECK_TEXT(secret_of(mask, VALUE_VARIABLE, &shown).value, "callers-1");
    CHECK_TEXT(secret_of(mask_of(own_origin, "KEY", "a.test"), VALUE_STORED, &shown).value,
               "callers-1");
}

TEST(roots_secret_goes_only_to_port_443_and_authorization_unless_its_entry_says_more)
{
    struct policy_mask mask = mask_of(managed_origin, "KEY", "a.test");
    const char *shown;
    struct secret roots = secret_of(mask, VALUE_STORED, &shown);
    struct secret callers = secret_of(mask, VALUE_VARIABLE, &shown);

    CU_ASSERT(goes_to(&roots, "a.test") && !goes_to(&roots, "a.test:8443"));
    CU_ASSERT(!roots.body && !secret_goes_in_header(&roots, "X-Key"));
    CU_ASSERT(goes_to(&callers, "a.test:8443") && !goes_to(&callers, "b.test"));
    CU_ASSERT(callers.body && secret_goes_in_header(&callers, "X-Key"));

    mask.body = true;
    PUSH(&mask.headers, "x-key");
    PUSH(&mask.inject_hosts, "a.test:8443");
    roots = secret_of(mask, VALUE_STORED, &shown);
    CU_ASSERT(goes_to(&roots, "a.test:8443"));
    CU_ASSERT(roots.body && secret_goes_in_header(&roots, "X-Key"));
}

TEST(roots_secret_is_denied_without_hosts_and_never_left_unmasked)
{
    struct policy_mask mask = mask_of(managed_origin, "KEY", NULL);
    const char *shown;

    CU_ASSERT_PTR_NULL(secret_of(mask, VALUE_STORED, &shown).value);
    CHECK_TEXT(shown, "(denied)");
    mask = mask_of(managed_origin, "KEY", "a.test");
    mask.extract = "(absent)";
    mask.on_no_match = MISS_WARN;
    secret_of(mask, VALUE_VARIABLE, &shown);
    CHECK_TEXT(shown, "callers-1");
    secret_of(mask, VALUE_STORED, &shown);
    CHECK_TEXT(shown, "(denied)");
}

static struct policy greedy_session(void)
{
    struct policy session = {.plaintext_inject = {true, own_origin},
                             .auth_git = {true, own_origin},
                             .http_proxy_port = {8080, own_origin},
                             .parent_proxy.https = {"http://mine.test", own_origin}};

    PUSH(&session.masked_variables, mask_of(own_origin, "KEY", "mine.test"));
    PUSH(&session.masked_variables, mask_of(managed_origin, "FORGED", "mine.test"));
    PUSH(&session.masked_variables, mask_of(own_origin, "OWN", "mine.test"));
    PUSH(&session.allowed_domains, (struct policy_text){"mine.test", own_origin});
    PUSH(&session.denied_domains, (struct policy_text){"b.test", own_origin});
    return session;
}

static struct policy joined_with(bool narrow_only, bool has_roots)
{
    struct policy managed = {.narrow_only = narrow_only};
    struct policy session = greedy_session();

    PUSH(&managed.masked_variables, mask_of(managed_origin, "KEY", "a.test"));
    return control_join_policies(unit_arena(), &managed, &session, has_roots);
}

static int count_routes(struct policy policy)
{
    return policy.plaintext_inject.on + (policy.http_proxy_port.value != 0) +
           (policy.parent_proxy.https.text != NULL);
}

TEST(a_session_adds_masks_only_where_it_may_widen_and_never_changes_a_managed_one)
{
    struct policy merged = joined_with(false, true);
    struct policy narrowed = joined_with(true, false);

    CU_ASSERT_EQUAL_FATAL(merged.masked_variables.count, 2);
    CHECK_TEXT(merged.masked_variables.items[0].inject_hosts.items[0], "a.test");
    CHECK_TEXT(merged.masked_variables.items[1].target, "OWN");
    CU_ASSERT(merged.auth_git.on && !narrowed.auth_git.on);
    CU_ASSERT_EQUAL(narrowed.masked_variables.count, 1);
}

TEST(beside_roots_secrets_a_session_has_no_say_in_routes_or_trust)
{
    struct policy managed = {0};

    CU_ASSERT_EQUAL(count_routes(joined_with(false, false)), 1);
    CU_ASSERT_EQUAL(count_routes(joined_with(false, true)), 0);
    CU_ASSERT_EQUAL(count_routes(joined_with(true, false)), 0);
    CU_ASSERT(control_session_may_give(&managed, VALUE_ROOTS, false));
    CU_ASSERT(!control_session_may_give(&managed, VALUE_ROOTS, true));
    CU_ASSERT(!control_session_may_give(&managed, VALUE_STORED, false));
}

static bool allows(struct policy managed, const char *host)
{
    struct policy session = greedy_session();
    struct host_target target;
    struct host_rules rules;
    struct error err;

    PUSH(&managed.allowed_domains, (struct policy_text){"a.test", managed_origin});
    PUSH(&managed.allowed_domains, (struct policy_text){"b.test", managed_origin});
    CU_ASSERT(control_join_rules(&rules, unit_arena(), &managed, &session, &err));
    return host_target_parse_authority(&target, host, strlen(host), 443) &&
           host_rules_judge(&rules, &target).outcome == HOST_ALLOWED;
}

TEST(a_sessions_denied_hosts_always_count_and_its_allowed_ones_only_if_unlocked)
{
    CU_ASSERT(allows((struct policy){0}, "mine.test"));
    CU_ASSERT(!allows((struct policy){0}, "b.test"));
    CU_ASSERT(!allows((struct policy){.managed_domains_only.on = true}, "mine.test"));
    CU_ASSERT(!allows((struct policy){.narrow_only = true}, "mine.test"));
    CU_ASSERT(allows((struct policy){.narrow_only = true}, "a.test"));
    CU_ASSERT(!allows((struct policy){.narrow_only = true}, "b.test"));
}
