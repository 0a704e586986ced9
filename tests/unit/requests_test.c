#include "tests/unit/unit.h"

#include "proxy/rewrite/requests.h"

#include <string.h>

static string_list list_of(const char *joined)
{
    char *rest = arena_strdup(unit_arena(), joined ? joined : "");
    string_list list = {0};

    for (const char *text; (text = strtok_r(rest, "|", &rest));)
        VEC_PUSH(unit_arena(), &list, text);
    return list;
}

struct bench {
    request_entries entries;
    struct host_rules rules;
    http_fields headers;
};

static void add(struct bench *bench, enum scope scope, const char *host, const char *allow,
                const char *deny)
{
    struct policy_requests entry = {.origin = {.scope = scope, .source = "here:1"},
                                    .host = host,
                                    .allow = list_of(allow),
                                    .deny = list_of(deny),
                                    .has_allow = allow != NULL};
    struct error err;

    CU_ASSERT(requests_add(&bench->entries, unit_arena(), &entry, &err));
}

static const char *judge(const struct bench *bench, const char *host, const char *method,
                         const char *path)
{
    struct http_message request = {.method = method, .target = path, .headers = bench->headers};
    struct host_target target;

    CU_ASSERT(host_target_parse_authority(&target, host, strlen(host), 443));
    return requests_judge(&bench->entries, &bench->rules, &target, &request, unit_arena())
               ?: "passes";
}

TEST(a_request_must_match_an_allowance_and_no_denial)
{
    struct bench bench = {0};

    add(&bench, SCOPE_MANAGED, "git.test", "GET /**|POST /ours/*/git-receive-pack",
        "* /**/secrets");
    CHECK_TEXT(judge(&bench, "git.test", "GET", "/"), "passes");
    CHECK_TEXT(judge(&bench, "git.test", "HEAD", "/a/b?c=/../;"), "passes");
    CHECK_TEXT(judge(&bench, "git.test", "POST", "/%6furs/app.git/git-receive-pack"), "passes");
    CHECK_TEXT(judge(&bench, "other.test", "DELETE", "/../secrets"), "passes");
    CHECK_TEXT(judge(&bench, "git.test", "POST", "/theirs/app.git/git-receive-pack"),
               "network.requests for \"git.test\" (here:1) allows only \"GET /**\", \"POST "
               "/ours/*/git-receive-pack\"");
    CHECK_CONTAINS(judge(&bench, "git.test", "POST", "/OURS/app/git-receive-pack"), "allows only");
    CHECK_CONTAINS(judge(&bench, "git.test", "POST", "/ours/a%2Fb/git-receive-pack"),
                   "allows only");
    CHECK_CONTAINS(judge(&bench, "git.test", "GET", "/a/Secrets/"), "denies \"* /**/secrets\"");
    CHECK_CONTAINS(judge(&bench, "git.test", "GET", "/a%2fsecrets"), "denies");
}

TEST(a_request_that_servers_read_in_different_ways_is_refused)
{
    static const char *const paths[] = {
        "/a/../b", "/a/%2e%2E/b", "/a/..%2fb", "/a/./b",         "/a//b",
        "/a\\b",   "/a;b",        "/a%252e",   "/a%00",          "/a%zz",
        "/a%3f",   "/%c0%ae",     "*",         "/a?_method=PUT", "/a?b&%5Fmethod=PUT"};
    struct bench bench = {0};

    add(&bench, SCOPE_MANAGED, "git.test", "* /**", NULL);
    CHECK_TEXT(judge(&bench, "git.test", "GET", "/a/.../b%20c/.d"), "passes");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        CHECK_CONTAINS(judge(&bench, "git.test", "GET", paths[i]), "can't judge");
    VEC_PUSH(unit_arena(), &bench.headers, (struct http_field){"x_http_method_override", "PUT"});
    CHECK_CONTAINS(judge(&bench, "git.test", "GET", "/"), "X-HTTP-Method-Override");
}

TEST(a_further_entry_can_only_narrow)
{
    struct bench bench = {0};

    add(&bench, SCOPE_PROJECT, "*.git.test", "* /a/**", NULL);
    add(&bench, SCOPE_MANAGED, "api.git.test:443", "GET /**", NULL);
    CHECK_TEXT(judge(&bench, "api.git.test", "GET", "/a"), "passes");
    CHECK_CONTAINS(judge(&bench, "api.git.test", "GET", "/b"), "allows only \"* /a/**\"");
    CHECK_CONTAINS(judge(&bench, "api.git.test", "PUT", "/a"), "allows only \"GET /**\"");
    CHECK_CONTAINS(judge(&bench, "api.git.test:80", "PUT", "/a"), "covers another port");
}

TEST(an_entry_for_one_port_closes_the_others_until_they_are_named)
{
    struct bench bench = {0};
    struct error err;

    add(&bench, SCOPE_MANAGED, "git.test:443", "GET /**", NULL);
    add(&bench, SCOPE_MANAGED, "git.test:8443", "PUT /**", NULL);
    CHECK_TEXT(judge(&bench, "git.test:8443", "PUT", "/"), "passes");
    CHECK_CONTAINS(judge(&bench, "git.test:80", "GET", "/"), "covers another port");
    CU_ASSERT(host_rules_add(&bench.rules.allowed, unit_arena(), "git.test:80", "", &err));
    CHECK_TEXT(judge(&bench, "git.test:80", "DELETE", "/"), "passes");
}
