/* The sandbox's name server. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "proxy/direct/dns.h"

#include <event2/event.h>
#include <sys/socket.h>

enum {
    ANSWER_COUNT_AT = 7,
    HEADER_SIZE = 12,
};

static void check_answer(const struct proxy *proxy, const uint8_t *reply, size_t length)
{
    struct in6_addr address = address_from_ipv4(reply + length - 4);
    struct host_target target;

    REQUIRE(reply[ANSWER_COUNT_AT] == 1);
    if (address_is_localhost(&address) || !memcmp(reply + length - 16, &in6addr_loopback, 16))
        return;
    host_target_from_address(&target, &address, 443);
    fake_addresses_restore(&proxy->fake_addresses, &target);
    REQUIRE(!strcmp(target.name, "ok.test") || host_target_is_below(&target, "wide.test"));
    REQUIRE(strcmp(target.name, "no.wide.test") != 0);
}

/* An address in an answer is the loopback, or stands for an allowed name. */
FUZZ(dns)
{
    struct proxy proxy = {.events = event_base_new(), .notices.socket = -1, .redirected = true};
    uint8_t reply[4096];
    struct error err;
    int ends[2];

    REQUIRE(host_rules_add(&proxy.rules.allowed, input->arena, "ok.test:443", "", &err) &&
            host_rules_add(&proxy.rules.allowed, input->arena, "*.wide.test", "", &err) &&
            host_rules_add(&proxy.rules.denied, input->arena, "no.wide.test", "", &err));
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
    struct event *server = dns_serve(&proxy, ends[1]);

    REQUIRE(send(ends[0], input->bytes, input->left, 0) >= 0);
    event_base_loop(proxy.events, EVLOOP_NONBLOCK);
    ssize_t length = recv(ends[0], reply, sizeof(reply), 0);
    REQUIRE(length < 0 || (length >= HEADER_SIZE && !memcmp(reply, input->bytes, 2)));
    if (length > HEADER_SIZE && reply[ANSWER_COUNT_AT])
        check_answer(&proxy, reply, (size_t)length);

    event_free(server);
    io_close(&ends[0]);
    io_close(&ends[1]);
    event_base_free(proxy.events);
    arena_free(&proxy.arena);
}
