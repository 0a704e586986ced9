/* The hosts that an account or a proxy puts up for approval, as the daemon's parser reads them. */
#include "tests/fuzz/fuzz.h"

#include "lib/approval/request.h"
#include "lib/base/io.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/host/host_pattern.h"
#include "lib/host/host_target.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"
#include "policyd/parser/parser.h"

#include <sys/socket.h>

#define POLICY                                                                         \
    "sandbox = { network = { deniedDomains = [ \"*.no.test\" ]; tlsTerminate = {}; };" \
    "credentials = { envVars = ( { name = \"KEY\"; mode = \"mask\";"                   \
    "injectHosts = [ \"inj.test\" ]; } ); }; };"

static bool ask(string_list *texts, struct arena *arena, struct message *message)
{
    struct policy_document document = {"/policy.conf", DOCUMENT_SBXSH, POLICY};
    AUTO_CLOSE int policy_bundle =
        policy_bundle_write(arena, &(struct policy_account){.name = "agent", .home = "/home/agent"},
                            &(policy_documents){&document, 1, 1}, &(string_list){0});
    int ends[2];

    message->fd = policy_bundle;
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    REQUIRE(message_send(ends[0], message, 0) && parser_answer(ends[1]) == 0 &&
            message_receive(ends[0], message, MSG_DONTWAIT));
    REQUIRE(message->type == PARSER_FAILED || blob_read_list(texts, arena, message->fd, SIZE_MAX));
    io_close(&message->fd);
    io_close(&ends[0]);
    io_close(&ends[1]);
    return message->type == PARSER_ANSWER;
}

/* An approver sees only patterns, none that is denied, and the secret that one would get. */
FUZZ(parser)
{
    struct arena *arena = input->arena;
    bool connection = input_byte(input) & 1;
    struct approval_request request = {.port = HTTPS_PORT};
    struct host_pattern pattern;
    struct message question;
    string_list texts = {0};
    struct error err;

    message_start(&question, connection ? PARSER_CONNECTION : PARSER_HOSTS);
    message_put_number(&question, request.port);
    do
        VEC_PUSH(arena, &request.hosts, input_text(input));
    while (input->left && !connection);
    VEC_EACH (host, &request.hosts)
        message_put_text(&question, *host);
    if (!ask(&texts, arena, &question)) {
        REQUIRE(request.hosts.count > 1 || strcmp(request.hosts.items[0], "inj.test") != 0);
        return;
    }
    VEC_EACH (text, &texts) {
        REQUIRE(**text == TERM_LETTER + TERM_SECRETS || **text == TERM_LETTER + TERM_HOST);
        if (**text == TERM_LETTER + TERM_SECRETS)
            VEC_PUSH(arena, &request.secrets, *text + 1);
        else
            request.host = *text + 1;
    }
    REQUIRE(connection == (request.host != NULL));
    if (request.host) {
        request.hosts.count = 0;
        approval_request_add_target(&request, arena);
    }
    VEC_EACH (host, &request.hosts) {
        REQUIRE(host_pattern_parse(&pattern, arena, *host, &err));
        REQUIRE(!strpbrk(*host, connection ? "*\r\n\033" : "\r\n\033"));
        REQUIRE(connection || !host_text_covers(arena, "*.no.test", *host));
        REQUIRE(request.secrets.count || !host_text_covers(arena, *host, "inj.test:443"));
    }
}
