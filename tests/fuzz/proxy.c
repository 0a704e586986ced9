/*
 * The whole proxy, between a client and origins whose bytes the fuzzer chooses, on socket pairs.
 * Nothing reaches a refused host or path, the secret goes only to its host and never comes back,
 * and once all have hung up nothing is left.
 *
 * The input is steps with STEP_END between them. The first byte of each says what happens:
 * "c" and "o" have the client or the newest origin send the rest, and "C" and "O" have it stop.
 * "p" makes an older origin the newest, and "x" has the newest hang up.
 */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "proxy/h2/session.h"
#include "proxy/http/session.h"
#include "proxy/net/connect.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/socks.h"
#include "proxy/tls/hello.h"
#include "proxy/tls/tls.h"
#include "proxy/tunnel.h"
#include "tests/fuzz/heard.h"

#include <event2/event.h>
#include <sys/socket.h>

#define STEP_END '\377'
/* Only an origin that has been sent the secret can say this byte, and so echo it. */
#define SECRET_BYTE '\376'
#define SECRET "real\376value"
#define SIGNING_KEY "aws\376signing"

enum {
    ORIGIN_LIMIT = 16
};

struct peer {
    int fd;
    struct host_target target;
    struct buffer heard;
};

struct bench {
    struct proxy proxy; /* first, so that either pointer gives the other */
    struct peer client;
    struct peer origins[ORIGIN_LIMIT];
    size_t dialled;
    size_t newest;
};

static struct stream *pair_with(struct proxy *proxy, struct peer *peer)
{
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    peer->fd = ends[0];
    return stream_new(proxy->events, ends[1]);
}

void connect_start(struct proxy *proxy, const struct host_target *target, connect_screen *screen,
                   dial_done *done, void *owner)
{
    struct bench *bench = (struct bench *)proxy;

    (void)screen;
    REQUIRE(!strcmp(target->name, "ok.test") || !strcmp(target->name, "inj.test") ||
            !strcmp(target->name, RULED_HOST));
    if (bench->dialled == ORIGIN_LIMIT) {
        done(owner, NULL, &(struct failure){.kind = FAILURE_CONNECT});
        return;
    }
    bench->newest = bench->dialled++;
    bench->origins[bench->newest].target = *target;
    done(owner, pair_with(proxy, &bench->origins[bench->newest]), NULL);
}

static void open_bench(struct bench *bench)
{
    static const char *const allowed[] = {"ok.test", "inj.test", RULED_HOST};
    static struct tls *tls;
    struct proxy *proxy = &bench->proxy;
    struct arena *arena = &proxy->arena;
    struct policy_requests entry = {.origin.source = "", .host = RULED_HOST, .has_allow = true};
    struct secret secret = {.name = "KEY",
                            .source = "",
                            .placeholder = "PLACEHOLDER",
                            .value = SECRET,
                            .every_header = true,
                            .body = true,
                            .plaintext = true};
    struct error err;

    tls = tls ? tls : tls_new_session_ca(&err);
    *bench =
        (struct bench){.proxy = {.events = event_base_new(), .notices.socket = -1, .tls = tls}};
    proxy->policy.tls.max_tunnels.value = 1;
    proxy->policy.tls.max_tunnels.origin.source = "";
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        REQUIRE(host_rules_add(&proxy->rules.allowed, arena, allowed[i], "", &err));
    REQUIRE(host_rules_add(&secret.hosts, arena, "inj.test", "", &err));
    VEC_PUSH(arena, &proxy->secrets, secret);
    secret.whole = true;
    secret.name = "AWS_ACCESS_KEY_ID";
    secret.placeholder = "FAKEID";
    VEC_PUSH(arena, &proxy->secrets, secret);
    secret.name = "AWS_SECRET_ACCESS_KEY";
    secret.placeholder = "FAKEKEY";
    secret.value = SIGNING_KEY;
    VEC_PUSH(arena, &proxy->secrets, secret);
    VEC_PUSH(arena, &entry.allow, RULED_ALLOWS);
    VEC_PUSH(arena, &proxy->policy.requests, entry);
    REQUIRE(rewriter_start(proxy, &err));
}

static bool knows(const struct peer *peer, const char *text)
{
    return peer->heard.length && memmem(peer->heard.bytes, peer->heard.length, text, strlen(text));
}

static bool listen_to(struct peer *peer)
{
    char bytes[STREAM_WINDOW];
    ssize_t got = recv(peer->fd, bytes, sizeof(bytes), 0);

    buffer_add(&peer->heard, bytes, got > 0 ? (size_t)got : 0);
    return got > 0;
}

static void settle(struct bench *bench)
{
    for (bool moved = true; moved;) {
        event_base_loop(bench->proxy.events, EVLOOP_NONBLOCK);
        moved = listen_to(&bench->client);
        for (size_t i = 0; i < bench->dialled; i++)
            moved |= listen_to(&bench->origins[i]);
    }
}

static void take_step(struct bench *bench, struct input *input)
{
    uint8_t action = input_byte(input);
    bool by_client = action == 'c' || action == 'C' || !bench->dialled;
    struct peer *peer = by_client ? &bench->client : &bench->origins[bench->newest];
    size_t length;
    char *bytes = input_until(input, STEP_END, &length);

    for (char *at; !knows(peer, SECRET) && (at = memchr(bytes, SECRET_BYTE, length));)
        *at = STEP_END;
    if (action == 'C' || action == 'O')
        shutdown(peer->fd, SHUT_WR);
    else if (action == 'x')
        io_close(&peer->fd);
    else if (action == 'p')
        bench->newest = bench->newest ? bench->newest - 1 : 0;
    else
        send(peer->fd, bytes, length, 0);
    settle(bench);
}

/* For an https:// URL the proxy begins a handshake, which no origin here can finish. */
static bool heard_only_hello(const struct peer *origin)
{
    struct tls_hello hello;

    return tls_hello_read(&hello, origin->heard.bytes, origin->heard.length) == HELLO_NAMED;
}

static void play(struct bench *bench, struct input *input)
{
    settle(bench);
    while (input->left)
        take_step(bench, input);
    io_close(&bench->client.fd);
    /* A request that was waiting may dial again. */
    for (size_t i = 0; settle(bench), i < bench->dialled; i++)
        io_close(&bench->origins[i].fd);

    REQUIRE(!knows(&bench->client, SECRET));
    buffer_clear(&bench->client.heard);
    for (struct peer *origin = bench->origins; origin < bench->origins + bench->dialled; origin++) {
        REQUIRE(!knows(origin, SECRET) || !strcmp(origin->target.name, "inj.test"));
        REQUIRE(!knows(origin, SIGNING_KEY));
        if (!strcmp(origin->target.name, RULED_HOST) && !heard_only_hello(origin))
            heard_check_ruled(&origin->heard, input->arena);
        buffer_clear(&origin->heard);
    }
    REQUIRE(event_base_loop(bench->proxy.events, EVLOOP_NONBLOCK) == 1);
    REQUIRE(!bench->proxy.rewriter->held && !*tls_connection_count(bench->proxy.tls));
    tls_free(bench->proxy.client_tls);
    event_base_free(bench->proxy.events);
    arena_free(&bench->proxy.arena);
}

FUZZ(http_proxy)
{
    struct bench bench;

    open_bench(&bench);
    http_session_serve(&bench.proxy, pair_with(&bench.proxy, &bench.client));
    play(&bench, input);
}

FUZZ(socks)
{
    struct bench bench;

    open_bench(&bench);
    socks_serve(&bench.proxy, pair_with(&bench.proxy, &bench.client));
    play(&bench, input);
}

/* A redirected connection. The first byte's bits choose its host and port. */
FUZZ(direct)
{
    static const char *const hosts[] = {"ok.test", "inj.test", RULED_HOST, "no.test"};
    uint8_t choice = input_byte(input);
    const char *host = hosts[choice % COUNT_OF(hosts)];
    struct host_target target;
    struct bench bench;

    open_bench(&bench);
    REQUIRE(host_target_parse(&target, host, strlen(host), choice & 4 ? 8080 : HTTP_PORT));
    tunnel_serve(&bench.proxy, pair_with(&bench.proxy, &bench.client), NULL, &target);
    play(&bench, input);
}

/* Inside a tunnel. The first byte's bits choose the host, and each side's version of HTTP. */
FUZZ(http_2)
{
    uint8_t choice = input_byte(input);
    const char *host = choice & 4 ? RULED_HOST : "inj.test";
    struct http_site site = {0};
    struct bench bench;

    open_bench(&bench);
    REQUIRE(host_target_parse(&site.target, host, strlen(host), HTTP_PORT));
    (choice & 1 ? h2_session_serve : http_session_serve_tunnel)(
        &bench.proxy, pair_with(&bench.proxy, &bench.client),
        origins_new(&bench.proxy, &site, choice & 2 ? ORIGINS_FOR_HTTP_2 : ORIGINS_FOR_HTTP_1,
                    NULL));
    play(&bench, input);
}
