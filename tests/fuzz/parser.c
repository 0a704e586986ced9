/* The hosts that an account or a proxy puts up for approval, as the daemon's parser reads them. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/managed/briefing.h"
#include "lib/policy/host_pattern.h"
#include "lib/policy/host_target.h"
#include "lib/wire/message.h"
#include "lib/wire/parcel.h"
#include "policyd/parser/parser.h"

#include <sys/socket.h>

#define POLICY                                                                         \
    "sandbox = { network = { deniedDomains = [ \"*.no.test\" ]; tlsTerminate = {}; };" \
    "credentials = { envVars = ( { name = \"KEY\"; mode = \"mask\";"                   \
    "injectHosts = [ \"inj.test\" ]; } ); }; };"

/* Returns the answer's texts, and none for a refusal. */
static string_list ask(struct arena *arena, struct message *message)
{
    struct policy_document document = {"/policy.conf", DOCUMENT_SBXSH, POLICY};
    AUTO_CLOSE int briefing =
        briefing_write(arena, &(struct policy_account){.name = "agent", .home = "/home/agent"},
                       &(policy_documents){&document, 1, 1}, &(string_list){0});
    string_list texts = {0};
    int ends[2];

    message->fd = briefing;
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    REQUIRE(message_send(ends[0], message, 0) && parser_answer(ends[1]) == 0 &&
            message_receive(ends[0], message, MSG_DONTWAIT));
    REQUIRE(message->type == PARSER_FAILED ||
            parcel_read_list(&texts, arena, message->fd, SIZE_MAX));
    io_close(&message->fd);
    io_close(&ends[0]);
    io_close(&ends[1]);
    return texts;
}

/* An approver sees only patterns, none that is denied, and the secret that one would get. */
FUZZ(parser)
{
    struct arena *arena = input->arena;
    bool connection = input_byte(input) & 1;
    const char *first = input_text(input);
    bool gets_secret = false;
    bool names_secret = false;
    struct host_pattern pattern;
    struct message question;
    struct error err;

    message_start(&question, connection ? PARSER_CONNECTION : PARSER_HOSTS);
    message_put_number(&question, HTTPS_PORT);
    message_put_text(&question, first);
    bool alone = !input->left;
    while (input->left)
        message_put_text(&question, input_text(input));

    string_list texts = ask(arena, &question);
    REQUIRE(texts.count || !alone || strcmp(first, "inj.test") != 0);
    VEC_EACH (text, &texts) {
        int term = **text - TERM_LETTER;
        const char *host = *text + 1;
        REQUIRE(term >= TERM_HOST && term < TERMS);
        names_secret |= term == TERM_SECRETS;
        if (term != TERM_HOSTS)
            continue;
        REQUIRE(host_pattern_parse(&pattern, arena, host, &err));
        REQUIRE(!strpbrk(host, connection ? "*\r\n\033" : "\r\n\033"));
        REQUIRE(connection || !host_text_covers(arena, "*.no.test", host));
        gets_secret |= host_text_covers(arena, host, "inj.test:443");
    }
    REQUIRE(names_secret || !gets_secret);
}
