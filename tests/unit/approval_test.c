/* What may be asked about, what an approval opens, and the file of approved hosts. */
#include "lib/approval/eligibility.h"
#include "lib/approval/saved.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/load.h"
#include "lib/policy/schema/field.h"
#include "proxy/control/policy.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static struct policy policy_with(const char *unlisted)
{
    struct policy policy;

    fields_set_defaults(&policy, unit_arena());
    policy.unlisted.text = unlisted;
    return policy;
}

static struct host_rules joined(const struct policy *authority, const struct policy *session)
{
    struct host_rules rules;
    struct error err;

    CU_ASSERT(control_join_rules(&rules, unit_arena(), authority, session, &err));
    return rules;
}

TEST(a_session_can_stop_the_asking_but_start_it_only_where_it_may_widen)
{
    struct policy asking = policy_with("ask");
    struct policy managed = policy_with("deny");
    struct policy strict = policy_with("ask");

    strict.strict_allowlist.on = true;
    CU_ASSERT(joined(&asking, NULL).asks);
    CU_ASSERT(joined(&managed, &asking).asks);
    CU_ASSERT(!joined(&asking, &strict).asks);
    CU_ASSERT(!joined(&strict, &asking).asks);
    managed.narrow_only = true;
    CU_ASSERT(!joined(&managed, &asking).asks);
}

static enum host_outcome once_approved(const struct policy *policy, const char *host)
{
    struct host_rules rules = joined(policy, NULL);
    struct host_rules approving = host_rules_approving(&rules, "approved");
    struct host_target target;

    CU_ASSERT(host_target_parse(&target, host, strlen(host), 80));
    return host_rules_judge_address(&approving, &target, &target.address, &(address_list){0})
        .outcome;
}

TEST(an_approval_lifts_no_denial_and_opens_no_reserved_address)
{
    struct policy policy = policy_with("ask");

    VEC_PUSH(unit_arena(), &policy.denied_domains,
             (struct policy_text){"192.0.2.0/24", {.source = "test"}});
    CU_ASSERT_EQUAL(once_approved(&policy, "203.0.113.1"), HOST_ALLOWED);
    CU_ASSERT_EQUAL(once_approved(&policy, "192.0.2.1"), HOST_DENIED);
    CU_ASSERT_EQUAL(once_approved(&policy, "127.0.0.2"), HOST_RESERVED);
    CU_ASSERT_EQUAL(once_approved(&policy, "169.254.0.1"), HOST_RESERVED);
    policy.managed_domains_only.on = true;
    CU_ASSERT_EQUAL(once_approved(&policy, "203.0.113.1"), HOST_UNLISTED);
}

TEST(a_command_can_ask_for_only_so_many_hosts)
{
    struct policy policy = policy_with("deny");
    string_list hosts = {0};
    struct error err;

    while (hosts.count < APPROVAL_HOST_LIMIT)
        VEC_PUSH(unit_arena(), &hosts, "a.test");
    CU_ASSERT(approval_check_hosts(&policy, unit_arena(), &hosts, &err));
    VEC_PUSH(unit_arena(), &hosts, "a.test");
    CU_ASSERT(!approval_check_hosts(&policy, unit_arena(), &hosts, &err));
}

/* Returns "", or the error. */
static const char *save(const char *path, const char *account, const char *host)
{
    struct approval_request request = {.account = account, .hosts = {&host, 1, 1}};
    struct error err;

    return approval_save(&request, unit_arena(), path,
                         path_join(unit_arena(), unit_folder(), "lock"), "root",
                         approval_check_syntax, &err)
               ? ""
               : arena_strdup(unit_arena(), err.text);
}

static const char *hosts_of(const char *account)
{
    struct policy_sources sources = {.managed_folder =
                                         path_join(unit_arena(), unit_folder(), "etc"),
                                     .account = {.name = account, .home = "/"}};
    const char *hosts = "";
    struct policy policy;
    struct error err;

    if (!policy_load(&policy, unit_arena(), &sources, &err))
        return arena_strdup(unit_arena(), err.text);
    VEC_EACH (entry, &policy.allowed_domains)
        hosts = arena_printf(unit_arena(), "%s%s ", hosts, entry->text);
    return hosts;
}

TEST(saved_hosts_hold_for_their_account_alone_whatever_its_name)
{
    const char *path = path_join(unit_arena(), unit_folder(), "etc/policy.d/" APPROVED_NAME);

    CHECK_TEXT(save(path, "CORP\\a\"b", "[2001:db8::1]:80"), "");
    CHECK_TEXT(save(path, "agent", "*.b.test"), "");
    CHECK_TEXT(hosts_of("CORP\\a\"b"), "[2001:db8::1]:80 ");
    CHECK_TEXT(hosts_of("agent"), "*.b.test ");
    CHECK_TEXT(hosts_of("other"), "");
}

TEST(a_file_that_was_edited_keeps_its_text_and_mode)
{
    const char *path =
        unit_write("etc/policy.d/" APPROVED_NAME,
                   "\xef\xbb\xbf# accounts = (\r\n/* accounts = ( */ accounts = ( { users = "
                   "[\"agent\"]; sandbox = { network = { allowedDomains = [\"a.test\"] } } } )");
    struct stat info;

    chmod(path, 0640);
    CHECK_TEXT(save(path, "agent", "b.test:22"), "");
    CHECK_TEXT(hosts_of("agent"), "b.test:22 a.test ");
    CU_ASSERT(stat(path, &info) == 0 && (info.st_mode & ACCESSPERMS) == 0640);
}

TEST(a_broken_file_is_left_as_it_is)
{
    const char *path = unit_write(APPROVED_NAME, "accounts = ( {");

    CHECK_CONTAINS(save(path, "agent", "b.test"), path);
    CHECK_TEXT(io_read_file(unit_arena(), AT_FDCWD, path, 100, NULL), "accounts = ( {");
}

static const char *secret_for(const struct policy *policy, const char *host)
{
    string_list hosts = {0};

    VEC_PUSH(unit_arena(), &hosts, host);
    string_list names = approval_secrets_for(policy, unit_arena(), &hosts);
    return names.count ? names.items[0] : "";
}

TEST(a_request_names_the_token_of_gh_for_the_hosts_that_get_it)
{
    struct policy policy = policy_with("ask");

    CHECK_TEXT(secret_for(&policy, "api.github.com:443"), "");
    policy.auth_gh.on = true;
    CHECK_TEXT(secret_for(&policy, "api.github.com:443"), "auth.gh");
    CHECK_TEXT(secret_for(&policy, "github.com"), "auth.gh");
    CHECK_TEXT(secret_for(&policy, "*.github.com"), "auth.gh");
    CHECK_TEXT(secret_for(&policy, "github.com:22"), "");
    CHECK_TEXT(secret_for(&policy, "gist.github.com:443"), "");
}
