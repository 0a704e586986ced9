/* A change of the rules while a connection is being made. */
#include "lib/base/io.h"
#include "proxy/net/dial.h"
#include "proxy/rewrite/rewriter.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/socket.h>

#define NAME "app.localhost"

static void on_dialled(void *data, struct stream *stream, const struct failure *failure)
{
    *(const char **)data = stream ? "open" : arena_strdup(unit_arena(), failure->text);
    stream_free(stream);
}

/* Dials a listener of its own. Returns "open", or the failure's text. */
static const char *dial_during(void (*change)(struct proxy *))
{
    struct rewriter rewriter = {0};
    struct proxy proxy = {.notices.socket = -1, .events = event_base_new(), .rewriter = &rewriter};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const char *outcome = NULL;
    struct host_target target;
    struct error err;

    CU_ASSERT_FATAL(bind(listener, (struct sockaddr *)&address, size) == 0 &&
                    listen(listener, 1) == 0 &&
                    getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    CU_ASSERT(host_target_parse(&target, NAME, strlen(NAME), ntohs(address.sin_port)));
    CU_ASSERT(host_rules_add(&proxy.rules.allowed, unit_arena(), NAME, "here:1", &err));
    dial_start(&proxy, &target, on_dialled, &outcome);
    /* One turn screens the addresses and calls connect; the next hears how that went. */
    event_base_loop(proxy.events, EVLOOP_ONCE);
    CU_ASSERT_PTR_NULL(outcome);
    if (change)
        change(&proxy);
    event_base_dispatch(proxy.events);
    event_base_free(proxy.events);
    return outcome;
}

static void deny_address(struct proxy *proxy)
{
    struct error err;

    CU_ASSERT(host_rules_add(&proxy->rules.denied, unit_arena(), "127.0.0.0/8", "here:2", &err));
}

static void rule_address(struct proxy *proxy)
{
    struct request_entry entry = {.host.source = "here:3", .host.text = "127.0.0.1"};
    struct error err;

    CU_ASSERT(host_pattern_parse(&entry.host.pattern, unit_arena(), entry.host.text, &err));
    VEC_PUSH(unit_arena(), &proxy->rewriter->requests, entry);
}

TEST(an_address_that_is_denied_or_ruled_during_the_connect_is_refused)
{
    CHECK_TEXT(dial_during(NULL), "open");
    CHECK_CONTAINS(dial_during(deny_address), "here:2");
    CHECK_CONTAINS(dial_during(rule_address), "an address under network.requests");
}
