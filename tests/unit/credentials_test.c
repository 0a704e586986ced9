#include "lib/credentials/environment.h"
#include "lib/credentials/java_store.h"
#include "lib/credentials/logins.h"
#include "tests/unit/unit.h"

#include <string.h>

static const struct policy defaults = {.default_credentials.on = true};
static const struct policy login_account = {.default_credentials.on = true, .login_account = true};
static const struct policy scrub_mode = {.scrub_all.on = true};

static const char *scrubbed(const struct policy *policy, const char *entry)
{
    string_list kept = credentials_scrub(unit_arena(), policy, &(string_list){&entry, 1, 1});

    return kept.count ? kept.items[0] : "(removed)";
}

TEST(the_built_in_list_takes_whole_names)
{
    CHECK_TEXT(scrubbed(&defaults, "GH_TOKEN=x"), "(removed)");
    CHECK_TEXT(scrubbed(&defaults, "GH_TOKEN_FILE=x"), "GH_TOKEN_FILE=x");
    CHECK_TEXT(scrubbed(&defaults, "GH=x"), "GH=x");
    CHECK_TEXT(scrubbed(&(struct policy){0}, "GH_TOKEN=x"), "GH_TOKEN=x");
}

TEST(a_login_account_loses_the_passwords_in_urls)
{
    CHECK_TEXT(scrubbed(&defaults, "DB=pg://me:pw@db/"), "DB=pg://me:pw@db/");
    CHECK_TEXT(scrubbed(&login_account, "DB=pg://me:pw@db/"), "(removed)");
    CHECK_TEXT(scrubbed(&login_account, "DB=pg://me:p/w#@db/"), "(removed)");
    CHECK_TEXT(scrubbed(&login_account, "U=http://h:80/a@b"), "U=http://h:80/a@b");
    CHECK_TEXT(scrubbed(&login_account, "GOPROXY=https://a:b@one/,https://c@two/"),
               "GOPROXY=https://one/,https://two/");
}

TEST(scrub_mode_goes_by_whole_words_and_by_shape)
{
    CHECK_TEXT(scrubbed(&scrub_mode, "db_password=x"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "INPUT_ALL_INPUTS=x"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "X=id eyJa.eyJb.c"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "X=-----BEGIN EC PRIVATE KEY-----"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "KEYBOARD=x"), "KEYBOARD=x");
    CHECK_TEXT(scrubbed(&scrub_mode, "GH_TOKEN=x"), "GH_TOKEN=x");
    CHECK_TEXT(scrubbed(&scrub_mode, "GIT_CONFIG_KEY_0=x"), "GIT_CONFIG_KEY_0=x");
}

TEST(a_removed_url_is_redacted_whole_and_by_its_password)
{
    const char *entries[] = {"DB=pg://me:pw@db/", "PLAIN=x"};
    string_list values =
        credentials_secret_values(unit_arena(), &login_account, &(string_list){entries, 2, 2});

    CU_ASSERT_EQUAL_FATAL(values.count, 2);
    CHECK_TEXT(values.items[0], "pg://me:pw@db/");
    CHECK_TEXT(values.items[1], "pw");
}

static const char *parts(bool (*read)(struct login *, struct arena *, const char *),
                         const char *text)
{
    struct login login;

    return read(&login, unit_arena(), text) ? arena_printf(unit_arena(), "%s|%s|%s|%s", login.host,
                                                           login.path, login.user, login.password)
                                            : "(none)";
}

TEST(a_line_of_gits_store_gives_host_path_and_login)
{
    CHECK_TEXT(parts(login_from_url, "https://a%40b:p%2Fw@Git.Test:443/org/\r\n"),
               "git.test|/org|a@b|p/w");
    CHECK_TEXT(parts(login_from_url, "https://token@git.test%3a8443\n"), "git.test:8443||token|");
    CHECK_TEXT(parts(login_from_url, "http://a:b@git.test"), "(none)");
    CHECK_TEXT(parts(login_from_url, "https://a:b@git.test%0ahost=x"), "(none)");
}

TEST(an_ssh_remote_stands_for_its_hosts_https)
{
    CHECK_TEXT(parts(login_from_remote, "git@git.test:org/app.git"), "git.test|/org/app.git||");
    CHECK_TEXT(parts(login_from_remote, "ssh://git@git.test:2222/app"), "git.test|/app||");
    CHECK_TEXT(parts(login_from_remote, "../local"), "(none)");
    CHECK_TEXT(parts(login_from_remote, "file:///app"), "(none)");
}

TEST(ghs_token_is_that_of_the_active_account_on_github)
{
    CHECK_TEXT(login_gh_token(unit_arena(), "other.test:\r\n  oauth_token: no\r\ngithub.com:\r\n"
                                            "  users:\r\n    old:\r\n      oauth_token: no\r\n\r\n"
                                            "  oauth_token: \"yes\"\r\n"),
               "yes");
    CU_ASSERT_PTR_NULL(login_gh_token(unit_arena(), "github.com:\n  user: me"));
    CHECK_TEXT(login_field(unit_arena(), "password_x=no\npassword=a=b\n", "password"), "a=b");
}

TEST(javas_store_is_the_same_in_one_step_or_two)
{
    const char *pems[] = {"-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----",
                          "-----BEGIN CERTIFICATE-----\nZGVm\n-----END CERTIFICATE-----"};
    struct java_store whole = {0};
    struct java_store parts = {0};

    java_store_add(&whole, unit_arena(), &(string_list){pems, 2, 2});
    java_store_add(&parts, unit_arena(), &(string_list){pems, 1, 1});
    java_store_add(&parts, unit_arena(), &(string_list){pems + 1, 1, 1});
    CU_ASSERT_EQUAL(parts.count, 2);
    CU_ASSERT_EQUAL_FATAL(parts.size, whole.size);
    CU_ASSERT_EQUAL(memcmp(parts.bytes, whole.bytes, whole.size), 0);
}

TEST(javas_store_holds_each_certificate_that_decodes)
{
    const char *pems[] = {"-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----",
                          "-----BEGIN CERTIFICATE-----\r\nYW\r\nJj\r\n-----END CERTIFICATE-----"};
    const char wanted[] = "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\1"
                          "\0\0\0\2\0\5root0\0\0\0\0\0\0\0\0\0\5X.509\0\0\0\3"
                          "abc";
    struct java_store store = {0};

    java_store_add(&store, unit_arena(), &(string_list){pems, 2, 2});
    CU_ASSERT_EQUAL_FATAL(store.size, sizeof(wanted) - 1 + 20);
    CU_ASSERT_EQUAL(memcmp(store.bytes, wanted, sizeof(wanted)), 0);
}
