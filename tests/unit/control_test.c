/* The proxy's set-up, between a daemon and a shell that does not keep to managed policy. */
#include "lib/base/io.h"
#include "lib/policy/schema/field.h"
#include "lib/wire/blob.h"
#include "proxy/control/setup.h"
#include "tests/unit/unit.h"

#include <event2/event.h>
#include <string.h>
#include <sys/socket.h>

#define AUTO_END __attribute__((cleanup(end)))
#define REAL "roots-value"

struct bench {
    struct proxy proxy;
    struct setup setup;
    int daemon[2];
    int shell[2];
    struct error err;
};

static void end(struct bench *bench)
{
    for (int side = 0; side < 2; side++) {
        io_close(&bench->daemon[side]);
        io_close(&bench->shell[side]);
    }
    setup_clear(&bench->setup);
    audit_stop(&bench->proxy.audit);
    event_base_free(bench->proxy.events);
    arena_free(&bench->proxy.arena);
}

/* Has the proxy take all that was sent. Returns "", or its error. */
static const char *hear(struct bench *bench)
{
    struct message message;

    while (message_receive(setup_shell(&bench->setup), &message, MSG_DONTWAIT)) {
        bool taken = setup_take(&bench->setup, setup_shell(&bench->setup), &message, &bench->err);
        io_close(&message.fd);
        if (!taken)
            return bench->err.text;
    }
    return "";
}

static void send_policy(int socket, enum scope scope, const char *host)
{
    struct origin origin = {.scope = scope, .source = "test"};
    struct policy_mask mask = {.origin = origin, .target = "KEY", .body = scope != SCOPE_MANAGED};
    struct policy policy;

    fields_set_defaults(&policy, unit_arena());
    policy.unlisted_remedy = "";
    policy.narrow_only = scope == SCOPE_MANAGED;
    policy.plaintext_inject = (struct policy_switch){scope != SCOPE_MANAGED, origin};
    VEC_PUSH(unit_arena(), &mask.inject_hosts, host);
    VEC_PUSH(unit_arena(), &policy.masked_variables, mask);
    VEC_PUSH(unit_arena(), &policy.allowed_domains, (struct policy_text){host, origin});
    CU_ASSERT(proxy_send_policy(socket, &policy));
}

static void begin(struct bench *bench)
{
    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, bench->daemon), 0);
    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, bench->shell), 0);
    bench->proxy.events = event_base_new();
    setup_init(&bench->setup, &bench->proxy, bench->daemon[1], bench->shell[1]);
    send_policy(bench->daemon[0], SCOPE_MANAGED, "admins.test");
    proxy_send_value(bench->daemon[0], VALUE_STORED, "KEY", REAL, strlen(REAL));
    proxy_send_bare(bench->daemon[0], PROXY_DELEGATE);
    send_policy(bench->shell[0], SCOPE_FLAG, "mine.test");
    CHECK_TEXT(hear(bench), "");
}

static const char *ask_for_masks(struct bench *bench)
{
    struct message message;

    message_start(&message, PROXY_MASK);
    message_put_text(&message, "seed");
    message_put_number(&message, 1);
    message_send(bench->shell[0], &message, 0);
    return hear(bench);
}

static const char *all_answers(struct bench *bench)
{
    struct message message;
    const char *all = "";

    while (message_receive(bench->shell[0], &message, MSG_DONTWAIT)) {
        const char *text = blob_read(unit_arena(), message.fd, PROXY_BLOB_LIMIT, NULL);
        CU_ASSERT_PTR_NULL(memmem(message.bytes, message.length, REAL, strlen(REAL)));
        CU_ASSERT_PTR_NULL(strstr(text ?: "", REAL));
        if (message.type == PROXY_MASKED)
            all = arena_printf(unit_arena(), "%s%s", all, text ? text : "");
        io_close(&message.fd);
    }
    return all;
}

TEST(a_shell_that_sends_a_wider_policy_gets_a_placeholder_under_the_managed_one)
{
    AUTO_END struct bench bench = {0};
    struct host_target mine;

    begin(&bench);
    proxy_send_value(bench.shell[0], VALUE_VARIABLE, "KEY", "own", 3);
    CHECK_TEXT(ask_for_masks(&bench), "");
    CU_ASSERT_EQUAL(bench.proxy.secrets.count, 1);
    CU_ASSERT(host_target_parse_authority(&mine, "mine.test", strlen("mine.test"), 443));
    CU_ASSERT_NOT_EQUAL(host_rules_judge(&bench.proxy.rules, &mine).outcome, HOST_ALLOWED);
    VEC_EACH (secret, &bench.proxy.secrets) {
        CHECK_TEXT(secret->value, REAL);
        CHECK_TEXT(all_answers(&bench), secret->placeholder);
        CU_ASSERT(!secret->body && !secret->plaintext && !secret_goes_to(secret, &mine, true));
    }
}

TEST(a_shell_cannot_speak_as_the_daemon)
{
    AUTO_END struct bench bench = {0};

    begin(&bench);
    proxy_send_value(bench.shell[0], VALUE_STORED, "KEY", "own", 3);
    CHECK_CONTAINS(hear(&bench), "untimely");
    proxy_send_bare(bench.shell[0], PROXY_DELEGATE);
    CHECK_CONTAINS(hear(&bench), "untimely");
    proxy_send_value(bench.shell[0], VALUE_SSH_STORED, "KEY", "own", 3);
    CHECK_CONTAINS(hear(&bench), "untimely");
    send_policy(bench.shell[0], SCOPE_MANAGED, "mine.test");
    CHECK_TEXT(ask_for_masks(&bench), "");
    CHECK_TEXT(bench.proxy.secrets.items[0].hosts.items[0].text, "admins.test");
}
