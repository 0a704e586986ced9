#include "lib/policy/describe.h"
#include "lib/policy/load.h"
#include "lib/policy/merge/lint.h"
#include "lib/policy/presets.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <unistd.h>

#define MANAGED "etc/sbxsh/policy.conf"
#define CLAUDES "etc/claude-code/managed-settings.json"
#define COPILOTS "etc/github-copilot/managed-settings.json"
#define USER "home/.claude/settings.json"
#define COPILOT "home/.copilot/settings.json"
#define PROJECT "home/app/.claude/settings.json"
#define LOCAL "home/app/.claude/settings.local.json"
#define TRUST "'trustedProjects': ['~/app'], "

/* A ' stands for a double quote. */
static void save(const char *name, const char *text)
{
    unit_write(name, unit_requote(text));
}

static void sandbox(const char *name, const char *members)
{
    save(name, strstr(name, ".conf") ? TEXT("sandbox = { %s };", members)
                                     : TEXT("{'sandbox': {%s}}", members));
}

static const char *try_load(struct policy *policy, struct policy_sources sources)
{
    struct error err;

    unit_write("home/app/file", "");
    sources.managed_folder = TEXT("%s/etc/sbxsh", unit_folder());
    sources.folder = TEXT("%s/home/app", unit_folder());
    sources.account.name = sources.account.name ? sources.account.name : "me";
    sources.account.home = TEXT("%s/home", unit_folder());
    *policy = (struct policy){0};
    return policy_load(policy, unit_arena(), &sources, &err) ? "" : TEXT("%s", err.text);
}

static struct policy load_from(struct policy_sources sources)
{
    struct policy policy;

    CHECK_TEXT(try_load(&policy, sources), "");
    return policy;
}

static struct policy load(void)
{
    return load_from((struct policy_sources){0});
}

static string_list one(const char *text)
{
    string_list list = {0};

    VEC_PUSH(unit_arena(), &list, text);
    return list;
}

static const char *texts(policy_list list)
{
    const char *all = "";

    VEC_EACH (entry, &list)
        all = TEXT("%s%s ", all, entry->text);
    return all;
}

static const char *lines(policy_remarks remarks)
{
    const char *all = "";

    VEC_EACH (remark, &remarks)
        all = TEXT("%s%s\n", all, describe_remark(unit_arena(), remark));
    return all;
}

TEST(a_project_grants_only_once_it_is_trusted_and_no_admin_requires_the_sandbox)
{
    sandbox(PROJECT,
            TRUST "'network': {'allowedDomains': ['p.test'], 'deniedDomains': ['d.test']}");
    CHECK_TEXT(texts(load().allowed_domains), "");
    CHECK_TEXT(texts(load().denied_domains), "d.test ");
    sandbox(USER, TRUST);
    CHECK_TEXT(texts(load().allowed_domains), "p.test ");
    sandbox(CLAUDES, "'allowUnsandboxedCommands': false");
    CHECK_TEXT(texts(load().allowed_domains), "");
    CHECK_CONTAINS(lines(load().remarks), "sets allowUnsandboxedCommands = false");
}

TEST(trust_is_not_followed_through_a_link_that_a_command_could_have_made)
{
    sandbox(PROJECT, "'network': {'allowedDomains': ['p.test']}");
    sandbox(USER, "'trustedProjects': ['~/link']");
    CU_ASSERT(symlink("app", TEXT("%s/home/link", unit_folder())) == 0);
    CHECK_TEXT(texts(load().allowed_domains), "p.test ");
    sandbox(USER, "'trustedProjects': ['~/app/link']");
    CU_ASSERT(symlink(".", TEXT("%s/home/app/link", unit_folder())) == 0);
    CHECK_TEXT(texts(load().allowed_domains), "");
}

TEST(a_trusted_project_still_loses_to_strict_allowlist_and_may_not_mask_or_disable)
{
    sandbox(USER, TRUST "'network': {'strictAllowlist': true, 'allowedDomains': ['u.test']}");
    sandbox(LOCAL, "'network': {'allowedDomains': ['p.test'], 'httpProxyPort': 8080},"
                   "'filesystem': {'disabled': true, 'allowWrite': ['../out']},"
                   "'credentials': {'envVars': [{'name': 'A', 'mode': 'mask'}]}");
    struct policy policy = load();

    CHECK_TEXT(texts(policy.allow_write), "../out ");
    CHECK_TEXT(texts(policy.allowed_domains), "u.test ");
    CU_ASSERT(!policy.http_proxy_port.value && !policy.filesystem_disabled.on);
    CU_ASSERT(!policy.masked_variables.count && !policy.denied_variables.count);
}

TEST(setting_sources_drop_files_but_not_credential_denials_nor_an_enrolled_accounts)
{
    struct policy_sources sources = {.setting_sources = "local"};

    sandbox(USER, "'filesystem': {'denyRead': ['/u']},"
                  "'credentials': {'envVars': [{'name': 'A', 'mode': 'deny'}], 'scrub': ['B*']}");
    sandbox(PROJECT, "'filesystem': {'denyRead': ['/p']}");
    sandbox(LOCAL, "'filesystem': {'denyRead': ['/l']}");
    CHECK_TEXT(texts(load_from(sources).deny_read), "/l ");
    CHECK_TEXT(texts(load_from(sources).denied_variables), "A ");
    CHECK_TEXT(texts(load_from(sources).scrub), "B* ");
    sources.account.enrolled = true;
    sources.environment = one("CLAUDE_CONFIG_DIR=/nowhere");
    CHECK_TEXT(texts(load_from(sources).deny_read), "/u /p /l ");
    sources.environment = one(TEXT("CLAUDE_CONFIG_DIR=%s/home/app/.claude", unit_folder()));
    CHECK_CONTAINS(texts(load_from(sources).deny_read), "/l ");
}

TEST(the_scrub_variable_keeps_file_rules_on)
{
    sandbox(USER, "'filesystem': {'disabled': true}");
    CU_ASSERT(load().filesystem_disabled.on);
    struct policy policy = load_from(
        (struct policy_sources){.environment = one("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1")});
    CU_ASSERT(policy.scrub_all.on && !policy.filesystem_disabled.on);
}

TEST(permission_rules_feed_the_lists_with_their_own_way_of_writing_paths)
{
    save(USER, "{'permissions': {'allow': ['Edit(//srv/out)', 'WebFetch(domain:A.test)'],"
               "'deny': ['Read(.env)', 'Read(./a/b)', 'Read(~/*.{pem,key})', 'Edit(/x)',"
               "'WebFetch(domain:*.b.test)', 'Write(y)', 'Bash(rm *)']}}");
    struct policy policy = load();

    CHECK_TEXT(texts(policy.allow_write), "/srv/out ");
    CHECK_TEXT(texts(policy.allowed_domains), "a.test ");
    CHECK_TEXT(texts(policy.deny_read), "**/.env ./a/b ~/*.pem ~/*.key ");
    CHECK_TEXT(texts(policy.deny_write), "./x ");
    CHECK_TEXT(texts(policy.denied_domains), "*.b.test ");
    VEC_EACH (entry, &policy.deny_write)
        CHECK_TEXT(entry->origin.folder, TEXT("%s/home/.claude", unit_folder()));
}

TEST(copilots_defaults_grant_nothing_and_its_written_keys_do)
{
    sandbox(COPILOT, "'enabled': true");
    struct policy policy = load();

    CU_ASSERT(policy.reads_need_grant.on && !policy.allowed_domains.count);
    CU_ASSERT(!policy.dev_tool_access.on && !policy.auth_git.on);
    sandbox(COPILOT,
            "'userPolicy': {'network': {'allowOutbound': true, 'blockedHosts': ['B.test']}}");
    CHECK_TEXT(texts(load().allowed_domains), "* ");
    CHECK_TEXT(texts(load().denied_domains), "b.test *.b.test ");
}

TEST(among_copilots_files_the_stricter_value_wins_and_managed_lists_filter)
{
    sandbox(COPILOTS, "'allowDevToolAccess': true, 'userPolicy': {"
                      "'filesystem': {'readwritePaths': ['/a', '/m']},"
                      "'network': {'allowedHosts': ['*.a.test', 'm.test']}}");
    sandbox(COPILOT, "'allowDevToolAccess': false, 'userPolicy': {"
                     "'filesystem': {'readwritePaths': ['/a', '/u']},"
                     "'network': {'allowedHosts': ['b.a.test', 'u.test']}}");
    struct policy policy = load();

    CU_ASSERT(!policy.dev_tool_access.on);
    CHECK_TEXT(texts(policy.allow_write), "/a ");
    CHECK_TEXT(texts(policy.allowed_domains), "b.a.test ");
}

TEST(narrowing_all_hosts_to_an_address_takes_a_source_that_may_grant)
{
    const char *narrowing = "'userPolicy': {'network': {'allowedHosts': "
                            "['a.test', '127.0.0.1', 'localhost']}}";

    sandbox(COPILOTS, "'userPolicy': {'network': {'allowOutbound': true}}");
    sandbox(PROJECT, narrowing);
    CHECK_TEXT(texts(load().allowed_domains), "a.test ");
    sandbox(PROJECT, "");
    sandbox(COPILOT, narrowing);
    CHECK_TEXT(texts(load().allowed_domains), "a.test 127.0.0.1 localhost ");
}

TEST(a_file_that_names_its_parent_proxy_in_both_ways_is_an_error)
{
    struct policy policy;

    sandbox(USER, "'network': {'parentProxy': {'http': 'http://a.test'}},"
                  "'userPolicy': {'network': {'proxy': {'url': 'http://b.test'}}}");
    CHECK_CONTAINS(try_load(&policy, (struct policy_sources){0}), "keep one of them");
}

TEST(an_accounts_entry_applies_by_user_or_group_and_the_users_wins)
{
    save(MANAGED, "sandbox = { shell = '/all'; }; accounts = ("
                  "{ users = ['ann']; sandbox = { shell = '/ann'; }; },"
                  "{ groups = ['ci']; sandbox = { shell = '/ci'; presets = ['go']; }; });");
    struct policy_sources sources = {.account = {.groups = one("ci")}};

    CHECK_TEXT(load().shell.text, "/all");
    CHECK_TEXT(load_from(sources).shell.text, "/ci");
    sources.account.name = "ann";
    CHECK_TEXT(load_from(sources).shell.text, "/ann");
    CHECK_CONTAINS(texts(load_from(sources).allowed_domains), "proxy.golang.org");
}

TEST(each_preset_loads_and_allows_hosts)
{
    const char *name;

    for (size_t i = 0; (name = preset_name(i)); i++) {
        sandbox(MANAGED, TEXT("presets = ['%s'];", name));
        CU_ASSERT(load().allowed_domains.count > 0);
        CHECK_TEXT(lines(load().remarks), "");
    }
    sandbox(MANAGED, "presets = ['pyhton'];");
    CHECK_CONTAINS(lines(load().remarks), "did you mean \"python\"?");
}

static const char *lint_policy(const char *hosts, const char *inject)
{
    sandbox(USER, TEXT("'network': {'tlsTerminate': {}, %s}, 'credentials': {'envVars': "
                       "[{'name': 'A', 'mode': 'mask', 'injectHosts': ['%s']}]}",
                       hosts, inject));
    struct policy policy = load();
    return lines(policy_advise(unit_arena(), &policy));
}

TEST(an_inject_host_is_flagged_only_if_no_request_can_go_there)
{
    CHECK_TEXT(lint_policy("'allowedDomains': ['a.test:443']", "a.test"), "");
    CHECK_TEXT(lint_policy("'allowedDomains': ['b.a.test']", "*.a.test"), "");
    CHECK_TEXT(lint_policy("'allowedDomains': ['[::1]']", "::1"), "");
    CHECK_CONTAINS(lint_policy("'allowedDomains': ['*.a.test']", "a.test"), "can never match");
    CHECK_CONTAINS(lint_policy("'allowedDomains': ['a.test:80']", "a.test:443"), "can never match");
    CHECK_CONTAINS(lint_policy("'allowedDomains': ['*'], 'deniedDomains': ['a.test']", "a.test"),
                   "network.deniedDomains has");
}

TEST(a_path_that_is_not_read_as_its_author_thinks_is_flagged)
{
    sandbox(USER, "'filesystem': {'denyRead': ['$HOME/a', '.env ', 'a b', '~/$a'], "
                  "'protectDepth': 3.0}");
    struct policy policy = load();
    policy_remarks advice = policy_advise(unit_arena(), &policy);

    CU_ASSERT(advice.count == 2 && policy.protect_depth.value == 3);
    CHECK_CONTAINS(lines(advice), "variables are not expanded");
    CHECK_CONTAINS(lines(advice), "with the space");
}

TEST(ssh_forwarding_is_said_to_have_no_effect_on_an_account_that_keeps_its_shell)
{
    sandbox(MANAGED, "network = { sshForwarding = true; };");
    struct policy login =
        load_from((struct policy_sources){.account = {.enrolled = true, .login = true}});
    struct policy keeping = load_from((struct policy_sources){.account.enrolled = true});

    CU_ASSERT_EQUAL(login.remarks.count, 0);
    CU_ASSERT_EQUAL_FATAL(keeping.remarks.count, 1);
    CHECK_TEXT(keeping.remarks.items[0].key, "network.sshForwarding");
}
