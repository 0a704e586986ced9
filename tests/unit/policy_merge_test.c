#include "lib/policy/merge/merge.h"
#include "tests/unit/unit.h"

#include <string.h>

#define ALL_THAT_WIDENS                                                        \
    "shell = '/bin/sh'; workspaces = ['/']; allowDevToolAccess = true;"        \
    "filesystem = { allowWrite = ['/a']; allowRead = ['/b']; disabled = true;" \
    "               allowGitConfig = true; protectDepth = 1; };"               \
    "network = { allowedDomains = ['a.test']; allowAllUnixSockets = true; };"  \
    "credentials = { defaults = false; };"

/* A ' in the text stands for a double quote. */
static void add(layer_list *layers, enum scope scope, enum syntax syntax, const char *text)
{
    struct document document = {.name = scope == SCOPE_MANAGED ? "managed" : "flag",
                                .syntax = syntax,
                                .text = unit_requote(text),
                                .length = strlen(text),
                                .one_line = true};
    struct layer layer = {.scope = scope};
    struct error err;

    CHECK_TEXT(
        layer_parse(&layer, unit_arena(), &document, &(string_list){0}, &err) ? "" : err.text, "");
    VEC_PUSH(unit_arena(), layers, layer);
}

static struct policy merge_three(const char *managed, const char *later_managed, const char *flag)
{
    layer_list layers = {0};
    struct policy policy;

    add(&layers, SCOPE_MANAGED, SYNTAX_CONF, TEXT("sandbox = { %s };", managed));
    add(&layers, SCOPE_MANAGED, SYNTAX_CONF, TEXT("sandbox = { %s };", later_managed));
    add(&layers, SCOPE_FLAG, SYNTAX_CONF, TEXT("sandbox = { %s };", flag));
    policy_merge(&policy, unit_arena(), &layers, &(struct policy_account){0});
    return policy;
}

static struct policy merge(const char *managed, const char *flag)
{
    return merge_three(managed, "", flag);
}

static const char *notices(struct policy policy)
{
    const char *all = "";

    VEC_EACH (notice, &policy.notices)
        all = TEXT("%s%s\n", all, *notice);
    return all;
}

static const char *json_notices(const char *text)
{
    layer_list layers = {0};
    struct policy policy;

    add(&layers, SCOPE_FLAG, SYNTAX_JSON, text);
    policy_merge(&policy, unit_arena(), &layers, &(struct policy_account){0});
    return notices(policy);
}

static const char *entries(policy_list list)
{
    const char *all = "";

    VEC_EACH (entry, &list)
        all = TEXT("%s%s:%s ", all, entry->origin.source, entry->text);
    return all;
}

static size_t count_widenings(struct policy policy)
{
    return (size_t)(strcmp(policy.shell.text, "/bin/bash") != 0) + policy.workspaces.count +
           policy.dev_tool_access.on + policy.allow_write.count +
           (policy.allow_read.count && !policy.allow_read.items[0].origin.bound) +
           policy.filesystem_disabled.on + policy.allow_git_config.on +
           (policy.protect_depth.value < 2) + policy.allowed_domains.count +
           policy.allow_all_unix_sockets.on + !policy.default_credentials.on;
}

TEST(the_defaults_confine_and_fail_closed)
{
    struct policy policy = merge("", "");

    CU_ASSERT(policy.enabled.on && policy.fail_if_unavailable.on && !policy.narrow_only);
    CU_ASSERT(count_widenings(policy) == 0 && policy.protect_depth.value == 2);
    CHECK_TEXT(policy.shell.origin.source, "built in");
    CHECK_CONTAINS(policy.unlisted_remedy, "--allow-host");
    CHECK_TEXT(notices(policy), "");
}

TEST(a_managed_value_beats_a_flag_and_a_later_file_beats_an_earlier)
{
    struct policy policy = merge_three("shell = '/a';", "shell = '/b';", "shell = '/c';");

    CHECK_TEXT(merge("", "shell = '/c';").shell.text, "/c");
    CHECK_TEXT(policy.shell.text, "/b");
    CHECK_TEXT(notices(policy), "flag: shell \"/c\" is ignored: managed decides it\n");
    CHECK_TEXT(notices(merge("shell = '/a';", "shell = '/a';")), "");
}

TEST(lists_unite_in_order_and_a_shared_entry_keeps_the_higher_origin)
{
    struct policy policy = merge("network = { deniedDomains = ['z.test', 'b.test', 'z.test']; };",
                                 "network = { deniedDomains = ['B.Test', 'a.test']; };");

    CHECK_TEXT(entries(policy.denied_domains), "managed:z.test managed:b.test flag:a.test ");
}

TEST(only_managed_policy_turns_the_sandbox_off)
{
    const char *off = "enabled = false; failIfUnavailable = false;";
    struct policy policy = merge(off, "");

    CU_ASSERT(!policy.enabled.on && !policy.fail_if_unavailable.on);
    policy = merge("", off);
    CU_ASSERT(policy.enabled.on && policy.fail_if_unavailable.on && policy.notices.count == 2);
    CHECK_TEXT(notices(merge("", "enabled = true; failIfUnavailable = true;")), "");
}

TEST(under_narrow_a_flag_widens_nothing_and_each_drop_is_told)
{
    struct policy policy = merge("userSettings = 'narrow';", ALL_THAT_WIDENS);

    CU_ASSERT(count_widenings(merge("", ALL_THAT_WIDENS)) == 11);
    CU_ASSERT(count_widenings(merge("userSettings = 'narrow';" ALL_THAT_WIDENS, "")) == 11);
    CU_ASSERT(count_widenings(policy) == 0 && policy.narrow_only && policy.notices.count == 10);
    CHECK_CONTAINS(notices(policy), "managed policy sets userSettings = \"narrow\" (managed)");
    CHECK_CONTAINS(policy.unlisted_remedy, "ask an admin");
}

TEST(under_narrow_a_flag_still_restricts)
{
    struct policy policy =
        merge("userSettings = 'narrow';",
              "filesystem = { denyRead = ['/a']; denyWrite = ['/b']; protectDepth = 5;"
              "               allowWrite = []; disabled = false; };"
              "network = { deniedDomains = ['*']; }; credentials = { scrub = ['A*']; };");

    CU_ASSERT(policy.deny_read.count && policy.deny_write.count && policy.denied_domains.count);
    CU_ASSERT(policy.scrub.count && policy.protect_depth.value == 5);
    CHECK_TEXT(notices(policy), "");
}

TEST(a_flag_sets_and_lifts_no_lock)
{
    struct policy policy =
        merge("", "userSettings = 'narrow'; network = { allowManagedDomainsOnly = true; };");

    CU_ASSERT(!policy.narrow_only && !policy.managed_domains_only.on && policy.notices.count == 2);
    CU_ASSERT(merge("userSettings = 'narrow';", "userSettings = 'merge';").narrow_only);
}

TEST(a_managed_only_lock_drops_its_list_from_flags_and_stays_on)
{
    struct policy policy =
        merge_three("network = { allowManagedDomainsOnly = true; };"
                    "filesystem = { allowManagedReadPathsOnly = true; };",
                    "network = { allowManagedDomainsOnly = false; allowedDomains = ['m.test']; };"
                    "filesystem = { allowManagedReadPathsOnly = false; allowRead = ['/m']; };",
                    ALL_THAT_WIDENS);

    CHECK_TEXT(entries(policy.allowed_domains), "managed:m.test ");
    CHECK_TEXT(entries(policy.allow_read), "managed:/m ");
    CHECK_TEXT(entries(policy.allow_write), "flag:/a ");
    CHECK_CONTAINS(notices(policy), "sets network.allowManagedDomainsOnly (managed)");
    CHECK_CONTAINS(policy.unlisted_remedy, "ask an admin");
}

TEST(managed_workspaces_are_not_extended)
{
    const char *flag = "workspaces = ['/f'];";

    CHECK_TEXT(entries(merge("", flag).workspaces), "flag:/f ");
    CHECK_TEXT(entries(merge("workspaces = ['/m'];", flag).workspaces), "managed:/m ");
    CHECK_TEXT(entries(merge("workspaces = [];", flag).workspaces), "");
}

TEST(managed_file_rules_keep_a_flag_from_disabling_them)
{
    const char *flag = "filesystem = { disabled = true; };";

    CU_ASSERT(merge("network = {};", flag).filesystem_disabled.on);
    CU_ASSERT(!merge("filesystem = {};", flag).filesystem_disabled.on);
    CU_ASSERT(!merge("credentials = { files = ({ path = '/a'; mode = 'deny'; }); };", flag)
                   .filesystem_disabled.on);
    CU_ASSERT(merge("credentials = { files = ({ path = '/a'; mode = 'mask'; }); };", flag)
                  .filesystem_disabled.on);
    CHECK_CONTAINS(notices(merge(flag, "filesystem = { denyRead = ['/a']; };")),
                   "filesystem.disabled turns off denyRead");
}

TEST(only_managed_policy_raises_a_limit)
{
    const char *low = "limits = { processes = 10; };";
    const char *high = "limits = { processes = 20; };";

    CU_ASSERT(merge(high, low).limits[LIMIT_PROCESSES].value == 10);
    CU_ASSERT(merge(low, high).limits[LIMIT_PROCESSES].value == 10);
    CU_ASSERT(merge_three(low, high, "").limits[LIMIT_PROCESSES].value == 20);
    CU_ASSERT(merge("userSettings = 'narrow';", high).limits[LIMIT_PROCESSES].value == 20);
}

TEST(a_key_that_is_not_enforced_earns_a_notice)
{
    CHECK_CONTAINS(json_notices("{'sandbox': {'network': {'requireHostMatch': true}}}"),
                   "is not enforced by this version");
}

TEST(a_value_that_asks_for_what_already_happens_earns_no_notice)
{
    CHECK_TEXT(
        json_notices("{'permissions': {'allow': ['Read(a)'], 'deny': ['Bash(rm)']},"
                     "'sandbox': {'allowUnsandboxedCommands': false, 'excludedCommands': [],"
                     "'autoAllowBashIfSandboxed': true, 'allowAppleEvents': true, 'limits': {},"
                     "'network': {'strictAllowlist': true, 'unlisted': 'deny'}}}"),
        "");
}
