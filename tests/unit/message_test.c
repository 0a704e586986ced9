#include "tests/unit/unit.h"

#include "lib/wire/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

TEST(a_message_carries_fields_and_a_descriptor)
{
    struct message message;
    int pair[2];
    int tube[2];
    char byte = 0;

    CU_ASSERT_FATAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0 && pipe(tube) == 0);
    message_start(&message, 7);
    message_put_text(&message, "name");
    message_put_number(&message, 42);
    message.fd = tube[1];
    CU_ASSERT(message_send(pair[0], &message, 0));
    close(pair[0]);
    close(tube[1]);

    CU_ASSERT(message_receive(pair[1], &message, 0));
    CU_ASSERT(message.type == 7);
    CHECK_TEXT(message_get_text(&message), "name");
    CU_ASSERT(!message_complete(&message));
    CU_ASSERT(message_get_number(&message) == 42 && message_complete(&message));
    CU_ASSERT(write(message.fd, "x", 1) == 1 && read(tube[0], &byte, 1) == 1 && byte == 'x');
    close(message.fd);
    CU_ASSERT(!message_receive(pair[1], &message, 0) && errno == EPIPE);
    close(pair[1]);
    close(tube[0]);
}

TEST(reading_past_the_end_breaks_a_message)
{
    struct message message;

    message_start(&message, 1);
    message_put_number(&message, 0x41414141);
    CHECK_TEXT(message_get_text(&message), "");
    CU_ASSERT(message_get_number(&message) == 0 && !message_complete(&message));
}

TEST(an_overfull_message_is_not_sent)
{
    static char text[MESSAGE_LIMIT + 1];
    struct message message;

    memset(text, 'a', MESSAGE_LIMIT);
    message_start(&message, 1);
    message_put_text(&message, text);
    CU_ASSERT(!message_send(-1, &message, 0) && errno == EMSGSIZE);
}
