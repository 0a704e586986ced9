/* What our processes say to each other. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/plan/transfer.h"
#include "lib/wire/blob.h"
#include "lib/wire/guard.h"
#include "lib/wire/message.h"
#include "shell/supervisor/call.h"

#include <sys/socket.h>

/* The bits of `shape` say, up to the highest that is set, which fields are texts. */
static void check_packet(const struct input *input, unsigned shape)
{
    struct message message;
    struct message copy;
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    REQUIRE(send(ends[0], input->bytes, input->left, 0) >= 0);
    bool received = message_receive(ends[1], &message, MSG_DONTWAIT);
    io_close(&ends[0]);
    io_close(&ends[1]);
    REQUIRE(received == (input->left >= sizeof(message.type) &&
                         input->left <= sizeof(message.type) + MESSAGE_LIMIT));
    REQUIRE(message.fd == -1);

    message_start(&copy, message.type);
    for (; shape > 1; shape >>= 1) {
        if (shape & 1)
            message_put_text(&copy, message_get_text(&message));
        else
            message_put_number(&copy, message_get_number(&message));
    }
    REQUIRE(message_complete(&message) ==
            (copy.length == message.length && !memcmp(copy.bytes, message.bytes, copy.length) &&
             !message.broken));
    REQUIRE(message.offset <= message.length);
}

static void check_policy_bundle(const struct input *input)
{
    AUTO_CLOSE int blob = blob_make(input->bytes, input->left);
    struct policy_account account;
    struct policy_account account_again;
    policy_documents documents;
    policy_documents documents_again;
    string_list stored;
    string_list texts;

    REQUIRE(!input->left || !blob_read_list(&texts, input->arena, blob, input->left - 1));
    if (!policy_bundle_read(&account, &documents, &stored, input->arena, blob))
        return;
    AUTO_CLOSE int again = policy_bundle_write(input->arena, &account, &documents, &stored);
    REQUIRE(policy_bundle_read(&account_again, &documents_again, &texts, input->arena, again));
    REQUIRE(texts.count == stored.count);
    REQUIRE(account.enrolled && account.login == account_again.login);
    REQUIRE(account.groups.count == account_again.groups.count);
    REQUIRE(policy_documents_equal(&documents, &documents_again));
}

/* A packet or a blob counts as whole only if writing its fields out gives the same again. */
FUZZ(messages)
{
    check_packet(input, input_byte(input));
    check_policy_bundle(input);
}

static const char *encode_plan(struct arena *arena, struct plan *plan)
{
    struct codec codec = {.arena = arena};

    plan_transfer(&codec, plan);
    return arena_strndup(arena, codec.out.items, codec.out.count);
}

static bool decode_plan(struct plan *plan, struct arena *arena, const char *text)
{
    struct codec codec = {.arena = arena, .in = text};

    *plan = (struct plan){0};
    plan_transfer(&codec, plan);
    return !codec.broken;
}

/* A damaged plan is refused, or has a tree of steps and reads back as itself. */
FUZZ(init)
{
    struct arena *arena = input->arena;
    struct plan plan = {0};

    VEC_PUSH(arena, &plan.secrets, input_text(input));
    VEC_PUSH(arena, &plan.steps, (struct step){.path = "/"});
    VEC_PUSH(arena, &plan.steps, (struct step){.kind = STEP_HIDE, .path = "/home/a"});
    VEC_PUSH(arena, &plan.local_ports, 5173);
    const char *whole = encode_plan(arena, &plan);
    const char *damaged = input_damage(input, whole);
    bool taken = decode_plan(&plan, arena, damaged);
    REQUIRE(taken || strcmp(damaged, whole) != 0);
    if (!taken)
        return;
    for (size_t i = 1; i < plan.steps.count; i++)
        REQUIRE(plan.steps.items[i].parent < i && plan.steps.items[i].path[0] == '/');
    const char *text = encode_plan(arena, &plan);
    REQUIRE(decode_plan(&plan, arena, text));
    REQUIRE_SAME(encode_plan(arena, &plan), text);
}

/* A packet between guard and supervisor gives a list that travels unchanged, however long. */
FUZZ(lists)
{
    uint8_t choice = input_byte(input);
    struct received_list list;
    struct received_list again;
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    AUTO_CLOSE int guard = ends[0];
    AUTO_CLOSE int supervisor = ends[1];
    REQUIRE(send(guard, input->bytes, input->left, 0) >= 0);
    if (!list_receive(supervisor, &list, input->arena, MSG_DONTWAIT))
        return;
    REQUIRE(list.answers == -1);
    for (size_t i = 0, more = list.texts.count * (choice / 32); i < more; i++) {
        const char *repeated = list.texts.items[i];
        VEC_PUSH(input->arena, &list.texts, repeated);
    }
    bool asks = choice & 1;
    AUTO_CLOSE int answers = asks ? list_ask(guard, LIST_STEP, &list.texts, 0) : -1;
    REQUIRE(asks ? answers >= 0 : list_send(guard, LIST_STEP, &list.texts, 0));
    REQUIRE(list_receive(supervisor, &again, input->arena, MSG_DONTWAIT));
    REQUIRE(again.type == LIST_STEP && (again.answers >= 0) == asks);
    REQUIRE(string_list_equal(&again.texts, &list.texts));
    io_close(&again.answers);
}

static void pass_call(struct message *message, const struct call *call, struct arena *arena)
{
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    REQUIRE(call_submit(ends[0], call, arena) && message_receive(ends[1], message, MSG_DONTWAIT));
    io_close(&ends[0]);
    io_close(&ends[1]);
}

/* A client's damaged call is refused, or reads back as itself and has its command as an argument.
 */
FUZZ(call)
{
    struct arena *arena = input->arena;
    char *arguments[] = {"-c", "true", "name", NULL};
    struct call call = {.release = "1", .step = "0123456789ab", .alias = "alias"};
    struct call again;
    struct message message;
    struct message copy;
    bool is_whole = !input->left;

    call.invocation = (struct invocation){.arguments = arguments,
                                          .command = arguments[1],
                                          .has_command = true,
                                          .sources.folder = "/"};
    VEC_PUSH(arena, &call.invocation.sources.environment, "HOME=/");
    VEC_PUSH(arena, &call.descriptors.list, (struct descriptor){0});
    pass_call(&message, &call, arena);
    /* Counted from the end, where the texts are. */
    while (input->left >= 2) {
        size_t back = input_byte(input) % message.length;
        message.bytes[message.length - 1 - back] = (char)input_byte(input);
    }
    if (!call_read(&call, arena, &message)) {
        REQUIRE(!is_whole);
        return;
    }
    char **argument = call.invocation.arguments;
    while (*argument && *argument != call.invocation.command)
        argument++;
    REQUIRE(*argument == call.invocation.command);
    pass_call(&message, &call, arena);
    REQUIRE(call_read(&again, arena, &message));
    pass_call(&copy, &again, arena);
    REQUIRE(copy.length == message.length && !memcmp(copy.bytes, message.bytes, copy.length));
}
