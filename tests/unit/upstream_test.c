#include "tests/unit/unit.h"

#include "proxy/upstream/upstream.h"

#include <string.h>

static struct proxy behind(const char *http, const char *https, const char *no_proxy)
{
    struct proxy proxy = {.policy.parent_proxy = {{http, {.source = "here:1"}},
                                                  {https, {.source = "here:2"}},
                                                  {.text = no_proxy}}};
    struct error err;

    CU_ASSERT(upstream_start(&proxy, &err));
    return proxy;
}

static const char *way_to(const struct proxy *proxy, const char *host, bool plain)
{
    struct host_target target;

    CU_ASSERT(host_target_parse_authority(&target, host, strlen(host), 443));
    const struct parent *parent = upstream_choose(proxy, &target, plain);
    return parent ? parent->name : "direct";
}

TEST(tunnels_take_the_https_parent_or_else_the_other_and_plain_http_only_its_own)
{
    struct proxy both = behind("http://a.test", "http://u:p@[2001:db8::1]:3128", NULL);
    struct proxy http = behind("http://a.test", NULL, NULL);
    struct proxy https = behind(NULL, "http://b.test", NULL);

    CHECK_TEXT(way_to(&both, "x.test", true), "the upstream proxy a.test:80 (here:1)");
    CHECK_TEXT(way_to(&both, "x.test", false), "the upstream proxy [2001:db8::1]:3128 (here:2)");
    CHECK_CONTAINS(way_to(&http, "x.test", false), "a.test");
    CHECK_TEXT(way_to(&https, "x.test", true), "direct");
    arena_free(&both.arena);
    arena_free(&http.arena);
    arena_free(&https.arena);
}

TEST(a_parents_login_is_decoded_from_its_url)
{
    struct proxy proxy = behind("http://CORP%5Cme:p@ss%3A@a.test", "http://token@a.test", NULL);

    CHECK_TEXT(proxy.upstream->for_requests->authorization, "Basic Q09SUFxtZTpwQHNzOg==");
    CHECK_TEXT(proxy.upstream->for_tunnels->authorization, "Basic dG9rZW46");
    arena_free(&proxy.arena);
}

TEST(no_proxy_is_read_as_people_write_it)
{
    static const char *const direct[] = {"a.test",    "x.y.a.test",    "b.test",    "x.b.test",
                                         "x.c.test",  "d.test:8443",   "10.1.2.3",  "[2001:db8::1]",
                                         "localhost", "app.localhost", "127.0.0.9", "[::1]"};
    static const char *const by_parent[] = {"xa.test", "a.test.x", "d.test", "11.0.0.1",
                                            "192.168.0.1"};
    struct proxy proxy =
        behind("http://p.test", NULL,
               " A.test,,.b.test; *.c.test d.test:8443,192.168.*,10.0.0.0/8,2001:db8::1");
    struct proxy none = behind("http://p.test", NULL, "*");

    for (size_t i = 0; i < COUNT_OF(direct); i++)
        CHECK_TEXT(way_to(&proxy, direct[i], false), "direct");
    for (size_t i = 0; i < COUNT_OF(by_parent); i++)
        CHECK_CONTAINS(way_to(&proxy, by_parent[i], false), "p.test");
    CHECK_CONTAINS(upstream_explain(&proxy, proxy.upstream->for_tunnels, 503, unit_arena()),
                   "answered 503; \"192.168.*\" in noProxy is ignored");
    CHECK_TEXT(way_to(&none, "a.test", false), "direct");
    arena_free(&proxy.arena);
    arena_free(&none.arena);
}
