#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/credentials/environment.h"
#include "lib/credentials/logins.h"
#include "lib/credentials/trust_files.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static const struct policy defaults = {.default_credentials.on = true};
static const struct policy login_account = {.default_credentials.on = true, .login_account = true};
static const struct policy scrub_mode = {.scrub_all.on = true};

static const char *scrubbed(const struct policy *policy, const char *entry)
{
    string_list kept = credentials_scrub(unit_arena(), policy, &(string_list){&entry, 1, 1});

    return kept.count ? kept.items[0] : "(removed)";
}

/* Each of the names, which spaces divide, with that value. */
static void check_names(const char *names, const char *value, bool kept)
{
    for (char *rest = TEXT("%s", names), *name; (name = strsep(&rest, " "));) {
        const char *entry = TEXT("%s=%s", name, value);
        CHECK_TEXT(TEXT("%s: %s", name, scrubbed(&defaults, entry)),
                   TEXT("%s: %s", name, kept ? entry : "(removed)"));
    }
}

TEST(a_name_that_says_secret_is_removed)
{
    check_names(
        "MY_API_TOKEN DB_PASSWORD JWT_SECRET GITHUB_PAT GITHUB_PAT_WORK STRIPE_KEY TOKEN KEY "
        "TF_TOKEN_tfe_corp_id CLAUDE_CODE_OAUTH_REFRESH_TOKEN npm_config_//host/:_authToken "
        "npm_config_//host/:_password NPM_CONFIG__AUTH ORG_GRADLE_PROJECT_signingKey apiKey "
        "OPENAI_API_KEY_2 API_KEY2 SECRET_KEY_BASE PGPASSWORD MYSQL_PWD SMTP_PASS SSHPASS "
        "BORG_PASSPHRASE SYSTEM_ACCESSTOKEN COMPOSER_AUTH CI_JOB_JWT TS_AUTHKEY BW_SESSION "
        "KUBECONFIG_B64 BUNDLE_GEMS__GRAPHQL__PRO FASTLANE_SESSION SFDX_AUTH_URL "
        "BUNDLE_GEMS__EXAMPLE__NET OP_SESSION KUBE_CONFIG_DATA_DEV "
        "BUNDLE_GEMS__CONTRIBSYS__COM PUBLIC_KEY_PASSWORD GPG_PRIVATE_KEY db_password "
        "AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK GOOGLE_CREDENTIALS DOCKER_AUTH_CONFIG "
        "ANTHROPIC_CUSTOM_HEADERS OTEL_EXPORTER_OTLP_HEADERS OTEL_EXPORTER_OTLP_LOGS_HEADERS "
        "SSH_SIGNING_KEY ACTIONS_ID_TOKEN_REQUEST_TOKEN SLACK_WEBHOOK_URL",
        "x", false);
    check_names("GH_TOKEN DB_PASSWORD", "1", false);
    check_names("AWS_SECRET_ACCESS_KEY", "/x+Y/z0", false);
    check_names("GOOGLE_APPLICATION_CREDENTIALS DB_PASSWORD", "/a/b.json", false);
    CHECK_TEXT(scrubbed(&(struct policy){0}, "GH_TOKEN=x"), "GH_TOKEN=x");
}

TEST(a_name_that_only_sounds_like_a_secret_stays)
{
    check_names(
        "SSH_AUTH_SOCK XAUTHORITY GPG_KEY GPG_KEYS GPG_TTY TOKENIZERS_PARALLELISM MAX_TOKENS "
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS KEYBOARD KEYTIMEOUT LESSKEY MONKEY PATH PWD OLDPWD _ "
        "SSH_PUBLIC_KEY STRIPE_PUBLISHABLE_KEY KMS_KEY_ID GH_TOKEN_FILE PASSWORD_STORE_DIR "
        "PASSWORD_STORE_KEY GIT_ASKPASS SSH_ASKPASS_REQUIRE GIT_CONFIG_KEY_0 GIT_AUTHOR_NAME "
        "CLAUDE_CODE_API_KEY_HELPER_TTL_MS CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR BYPASS "
        "AWS_SHARED_CREDENTIALS_FILE CREDENTIALS_DIRECTORY GNOME_KEYRING_CONTROL PASS_THROUGH "
        "POSTGRES_HOST_AUTH_METHOD SONAR_PROJECT_KEY npm_package_dependencies_jsonwebtoken "
        "BASH_FUNC_get_token%% RESTIC_PASSWORD_COMMAND OAUTH_TOKEN_URL TIKTOKEN_CACHE_DIR "
        "BUNDLE_MIRROR__RUBYGEMS__ORG "
        "STARSHIP_SESSION_KEY BUNDLE_BUILD__NOKOGIRI PGPASSFILE SECRETARY",
        "x", true);
    check_names("CLAUDE_CODE_SKIP_BEDROCK_AUTH HF_HUB_DISABLE_IMPLICIT_TOKEN TOKEN_DEBUG", "1",
                true);
    check_names("CLAUDE_CODE_CLIENT_KEY CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "/a/b.pem", true);
    check_names("DB_PASSWORD", "", true);
}

TEST(a_password_for_another_machine_goes_and_one_for_this_machine_stays)
{
    check_names("DB", "pg://me:pw@db/", false);
    check_names("DB", "pg://me:p/w#@db/", false);
    check_names("DB", "redis://:pw@localhost.corp.test", false);
    check_names("DB", "pg://me:pw@127.0.0.1.corp.test/", false);
    check_names("DB", "mongodb://me:pw@localhost:1,db:2/", false);
    check_names("DB", "pg://me:pw@localhost/ pg://me:pw@db/", false);
    check_names("DB", "pg://me:pw@/app?host=db", false);
    check_names("DB", "jdbc:pg://db/app?user=me&password=pw", false);
    check_names("DB", "Server=db; Password=pw", false);
    check_names("GPG_KEY", "-----BEGIN PGP PRIVATE KEY BLOCK-----", false);

    check_names("DB", "pg://me:pw@localhost:5432/app", true);
    check_names("DB", "pg://me:pw@127.0.0.1", true);
    check_names("DB", "pg://me:pw@[::1]:5432/", true);
    check_names("DB", "pg://me:pw@db.localhost/", true);
    check_names("DB", "pg://me:pw@/app?host=/run/pg", true);
    check_names("DB", "Server=localhost;Password=pw", true);
    check_names("U", "http://h:80/a@b", true);
    check_names("CARGO_REGISTRIES_CORP_INDEX", "ssh://git@corp.test/index", true);
}

TEST(a_registrys_url_loses_only_its_login)
{
    CHECK_TEXT(scrubbed(&defaults, "GOPROXY=https://a:b@one/,https://c@two/"),
               "GOPROXY=https://one/,https://two/");
    CHECK_TEXT(scrubbed(&defaults, "PIP_INDEX_URL=https://token@one/"),
               "PIP_INDEX_URL=https://one/");
}

TEST(only_a_login_account_loses_its_proxy_for_the_password)
{
    CHECK_TEXT(scrubbed(&defaults, "https_proxy=http://a:b@p"), "https_proxy=http://a:b@p");
    CHECK_TEXT(scrubbed(&login_account, "https_proxy=http://a:b@p"), "(removed)");
}

TEST(pass_spares_a_variable_from_the_defaults_alone)
{
    struct policy policy = defaults;

    VEC_PUSH(unit_arena(), &policy.passed_variables, (struct policy_text){.text = "TEST_*"});
    VEC_PUSH(unit_arena(), &policy.denied_variables, (struct policy_text){.text = "TEST_A_KEY"});
    VEC_PUSH(unit_arena(), &policy.scrub, (struct policy_text){.text = "*_B_*"});
    VEC_PUSH(unit_arena(), &policy.masked_variables, (struct policy_mask){.target = "TEST_C_KEY"});
    CHECK_TEXT(scrubbed(&policy, "TEST_KEY=x"), "TEST_KEY=x");
    CHECK_TEXT(scrubbed(&policy, "TEST_INDEX=https://a:b@c"), "TEST_INDEX=https://a:b@c");
    CHECK_TEXT(scrubbed(&policy, "OTHER_KEY=x"), "(removed)");
    CHECK_TEXT(scrubbed(&policy, "TEST_A_KEY=x"), "(removed)");
    CHECK_TEXT(scrubbed(&policy, "TEST_B_KEY=x"), "(removed)");
    CHECK_TEXT(scrubbed(&policy, "TEST_C_KEY=x"), "(removed)");
    policy.scrub_all.on = true;
    CHECK_TEXT(scrubbed(&policy, "TEST_KEY=x"), "(removed)");
}

TEST(scrub_mode_goes_by_whole_words_and_by_shape)
{
    CHECK_TEXT(scrubbed(&scrub_mode, "db_password=x"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "INPUT_ALL_INPUTS=x"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "GOOGLE_CLOUD_PROJECT=x"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "X=id eyJa.eyJb.c"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "X=-----BEGIN EC PRIVATE KEY-----"), "(removed)");
    CHECK_TEXT(scrubbed(&scrub_mode, "KEYBOARD=x"), "KEYBOARD=x");
    CHECK_TEXT(scrubbed(&scrub_mode, "GH_TOKEN=x"), "GH_TOKEN=x");
    CHECK_TEXT(scrubbed(&scrub_mode, "GIT_CONFIG_KEY_0=x"), "GIT_CONFIG_KEY_0=x");
}

static const char *redacted(const char *entry, const char *text)
{
    string_list values =
        credentials_secret_values(unit_arena(), &login_account, &(string_list){&entry, 1, 1});

    return text_redact(unit_arena(), text, &values);
}

TEST(a_removed_url_is_redacted_whole_and_by_its_password)
{
    CHECK_TEXT(redacted("DB=pg://me:hunter2@db/", "psql pg://me:hunter2@db/ hunter2"),
               "psql [secret] [secret]");
    CHECK_TEXT(redacted("PLAIN=hunter2", "hunter2"), "hunter2");
}

TEST(a_common_value_is_redacted_only_where_it_stands_as_the_secret)
{
    const char *entry = "DB_PASSWORD=test";

    CHECK_TEXT(redacted(entry, "DB_PASSWORD=test npm test"), "[secret] npm test");
    CHECK_TEXT(redacted("MY_TOKEN=a", "cat a"), "cat a");
    CHECK_TEXT(redacted("DB=pg://me:postgres@db/", "su postgres; x://you:postgres@h"),
               "su postgres; x://you[secret]h");
    CU_ASSERT_PTR_NULL(credentials_obscuring(unit_arena(), &login_account,
                                             &(string_list){&entry, 1, 1}, "npm test"));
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

#define PEM(kind, body) "-----BEGIN " kind "-----" body "-----END " kind "-----"

static const char *make_trust_file(enum trust_form form, const char *pem, const char *bundle,
                                   size_t *length)
{
    AUTO_CLOSE int source = memfd_create("bundle", MFD_CLOEXEC);
    AUTO_CLOSE int file = memfd_create("trust", MFD_CLOEXEC);
    AUTO_CLOSE int root = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    const char *recipe = trust_recipe(unit_arena(), pem, TEXT("/%d", source), &(struct stat){0});

    CU_ASSERT_FATAL(io_write_all(source, bundle, strlen(bundle)));
    CU_ASSERT_FATAL(trust_file_write(file, form, recipe, root));
    return io_read_file(unit_arena(), root, TEXT("%d", file), 4096, length);
}

TEST(the_bundle_holds_the_plans_certificates_then_the_systems_and_no_key)
{
    CHECK_TEXT(make_trust_file(TRUST_PEM, PEM("CERTIFICATE", "\nYWJj\n"),
                               "# a note\n" PEM("PRIVATE KEY", "\na2V5\n")
                                   PEM("CERTIFICATE", "\nZGVm\n"),
                               NULL),
               PEM("CERTIFICATE", "\nYWJj\n") "\n" PEM("CERTIFICATE", "\nZGVm\n") "\n");
}

TEST(javas_store_holds_each_certificate_that_decodes)
{
    const char wanted[] = "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\2"
                          "\0\0\0\2\0\5root0\0\0\0\0\0\0\0\0\0\5X.509\0\0\0\3"
                          "abc"
                          "\0\0\0\2\0\5root1\0\0\0\0\0\0\0\0\0\5X.509\0\0\0\2"
                          "de";
    size_t length;
    const char *store = make_trust_file(
        TRUST_JAVA, PEM("CERTIFICATE", "\n!\n") PEM("CERTIFICATE", "\r\nYW\r\nJj\r\n"),
        PEM("CERTIFICATE", "\nZGU=\n"), &length);

    CU_ASSERT_EQUAL_FATAL(length, sizeof(wanted) - 1 + 20);
    CU_ASSERT_EQUAL(memcmp(store, wanted, sizeof(wanted)), 0);
}
