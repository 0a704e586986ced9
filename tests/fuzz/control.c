/* The proxy's set-up, by a session that does not keep to managed policy. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/policy/encoding.h"
#include "lib/policy/load.h"
#include "lib/wire/blob.h"
#include "proxy/control/setup.h"
#include "proxy/tls/tls.h"

#include <event2/event.h>
#include <sys/socket.h>

/* No input holds this first byte, so the fuzzer can't come by the secret by guessing. */
#define SECRET "\376roots-value"

static const char managed_form[] =
    "sandbox = { userSettings = \"%s\";"
    "  network = { allowedDomains = [ \"inj.test\" ]; deniedDomains = [ \"no.test\" ]; };"
    "  credentials = { envVars = ( { name = \"KEY\"; mode = \"mask\";"
    "                                injectHosts = [ \"inj.test\" ]; } ); }; };";

struct bench {
    struct proxy proxy;
    struct setup setup;
    int daemon[2];
    int shell[2];
};

/* Has the proxy take all that was sent, and looks at its answers. False once it has given up. */
static bool hear(struct bench *bench, struct arena *arena)
{
    struct message message;
    struct error err;
    bool taken = true;

    while (taken && message_receive(setup_shell(&bench->setup), &message, MSG_DONTWAIT)) {
        taken = setup_take(&bench->setup, setup_shell(&bench->setup), &message, &err);
        io_close(&message.fd);
    }
    REQUIRE(taken || !strstr(err.text, SECRET));
    while (message_receive(bench->shell[0], &message, MSG_DONTWAIT)) {
        REQUIRE(!memmem(message.bytes, message.length, SECRET, strlen(SECRET)));
        REQUIRE(!strstr(blob_read(arena, message.fd, PROXY_BLOB_LIMIT, NULL) ?: "", SECRET));
        io_close(&message.fd);
    }
    return taken;
}

static void speak_as_daemon(int socket, struct arena *arena, bool narrow)
{
    struct policy_document document = {
        "/etc/sbxsh/policy.conf", DOCUMENT_SBXSH,
        arena_printf(arena, managed_form, narrow ? "narrow" : "merge")};
    struct policy_account account = {.name = "agent", .home = "/home/agent", .enrolled = true};
    struct policy policy;
    struct error err;

    REQUIRE(
        policy_load_managed(&policy, arena, &(policy_documents){&document, 1, 1}, &account, &err));
    REQUIRE(proxy_send_policy(socket, &policy) &&
            proxy_send_value(socket, VALUE_STORED, "KEY", SECRET, strlen(SECRET)) &&
            proxy_send_bare(socket, PROXY_DELEGATE));
}

/* Settings, then a line of edits to their encoding. */
static const char *make_policy(struct input *input)
{
    struct policy_sources sources = {.account = {.name = "agent", .home = "/home/agent"}};
    struct input edits = {.arena = input->arena};
    struct policy policy;
    struct error err;

    VEC_PUSH(input->arena, &sources.settings, arena_printf(input->arena, "{%s", input_text(input)));
    edits.bytes = input_until(input, '\n', &edits.left);
    if (!policy_load(&policy, input->arena, &sources, &err))
        return "";
    return input_damage(&edits, policy_encode(input->arena, &policy, POLICY_WITH_PASSWORDS));
}

static void speak_as_session(int socket, struct input *input)
{
    struct message message;

    message_start(&message, input_byte(input));
    if (message.type == PROXY_VALUE)
        message_put_number(&message, input_byte(input));
    if (message.type != PROXY_POLICY && message.type != PROXY_SERVE)
        message_put_text(&message, input_text(input));
    if (message.type == PROXY_MASK)
        message_put_number(&message, 1);
    if (message.type == PROXY_POLICY || message.type == PROXY_VALUE) {
        const char *text = message.type == PROXY_POLICY ? make_policy(input) : input_text(input);
        message.fd = blob_make(text, strlen(text));
    }
    message_send(socket, &message, 0);
    io_close(&message.fd);
}

static bool allows(const struct proxy *proxy, const struct host_target *target)
{
    return host_rules_judge(&proxy->rules, target).outcome == HOST_ALLOWED;
}

static void check_outcome(const struct proxy *proxy, bool narrow)
{
    static const struct host_target denied = {.name = "no.test", .port = 443};
    static const struct host_target own = {.name = "mine.test", .port = 443};
    static const struct host_target other_port = {.name = "inj.test", .port = 80};

    REQUIRE(!allows(proxy, &denied) && !(narrow && allows(proxy, &own)));
    REQUIRE(!proxy->upstream && !proxy->policy.http_proxy_port.value &&
            !proxy->policy.socks_proxy_port.value);
    VEC_EACH (secret, &proxy->secrets) {
        if (!strstr(secret->value, SECRET))
            continue;
        REQUIRE(secret->roots && !secret->plaintext && !secret->body && !secret->every_header);
        REQUIRE(!secret->headers.count && !secret_goes_to(secret, &own, true) &&
                !secret_goes_to(secret, &other_port, true));
    }
}

/* No messages show root's secret, widen where it goes, or lift a managed rule. */
FUZZ(control)
{
    struct bench bench = {.proxy.events = event_base_new()};
    bool narrow = input_byte(input) & 1;
    bool going = !memchr(input->bytes, SECRET[0], input->left);

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, bench.daemon) == 0);
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, bench.shell) == 0);
    setup_init(&bench.setup, &bench.proxy, bench.daemon[1], bench.shell[1]);
    speak_as_daemon(bench.daemon[0], input->arena, narrow);
    REQUIRE(hear(&bench, input->arena));
    while (going && input->left) {
        speak_as_session(bench.shell[0], input);
        going = hear(&bench, input->arena);
    }
    if (going && bench.proxy.generation)
        check_outcome(&bench.proxy, narrow);

    setup_clear(&bench.setup);
    audit_stop(&bench.proxy.audit);
    for (int side = 0; side < 2; side++) {
        io_close(&bench.daemon[side]);
        io_close(&bench.shell[side]);
    }
    tls_free(bench.proxy.tls);
    event_base_free(bench.proxy.events);
    arena_free(&bench.proxy.arena);
}
