/* What our processes say to each other. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/request.h"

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

/* The text of the blob that carries it. */
static const char *encode_request(struct arena *arena, const struct command *command,
                                  const int ends[2])
{
    struct message message;
    struct error err;

    REQUIRE(request_send(ends[0], command, arena, &err));
    REQUIRE(message_receive(ends[1], &message, MSG_DONTWAIT));
    AUTO_CLOSE int blob = message.fd;
    return blob_read(arena, blob, SIZE_MAX, NULL);
}

static bool decode_request(struct command *command, struct arena *arena, const char *text,
                           const int ends[2])
{
    AUTO_CLOSE int blob = blob_make(text, strlen(text));
    struct message message;
    struct error err;

    message_start(&message, INIT_COMMAND);
    message_put_bytes(&message, &(struct attributes){0}, sizeof(struct attributes));
    message_put_bytes(&message, &(struct command){0}.rlimits, sizeof(command->rlimits));
    message.fd = blob;
    REQUIRE(message_send(ends[0], &message, 0));
    return request_receive(ends[1], command, arena, &err);
}

/* A damaged request is refused, or has a tree of steps and reads back as itself. */
FUZZ(init)
{
    struct arena *arena = input->arena;
    struct command command = {.shell = "/bin/bash", .plan.folder = "/home/agent"};
    int ends[2];

    VEC_PUSH(arena, &command.argv, input_text(input));
    VEC_PUSH(arena, &command.plan.steps, (struct step){.path = "/"});
    VEC_PUSH(arena, &command.plan.steps, (struct step){.kind = STEP_HIDE, .path = "/home/a"});
    VEC_PUSH(arena, &command.plan.local_ports, 5173);
    VEC_PUSH(arena, &command.plan.environment, "A=b");
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    const char *whole = encode_request(arena, &command, ends);
    const char *damaged = input_damage(input, whole);
    bool taken = decode_request(&command, arena, damaged, ends);
    REQUIRE(taken || strcmp(damaged, whole) != 0);
    if (taken) {
        for (size_t i = 1; i < command.plan.steps.count; i++)
            REQUIRE(command.plan.steps.items[i].parent < i &&
                    command.plan.steps.items[i].path[0] == '/');
        const char *text = encode_request(arena, &command, ends);
        REQUIRE(decode_request(&command, arena, text, ends));
        REQUIRE_SAME(encode_request(arena, &command, ends), text);
    }
    io_close(&ends[0]);
    io_close(&ends[1]);
}
