#include "proxy/control/questions.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"
#include "proxy/memory.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>

struct question {
    question_done *done;
    void *owner;
};

static void on_answer(evutil_socket_t fd, short what, void *data)
{
    struct question *question = data;
    struct arena arena = {0};
    string_list answer = {0};
    struct message message;

    (void)what;
    if (message_receive(fd, &message, MSG_DONTWAIT))
        blob_read_list(&answer, &arena, message.fd, PROXY_FILE_LIMIT);
    io_close(&message.fd);
    io_close(&fd);
    question->done(question->owner, &answer);
    arena_free(&arena);
    free(question);
}

void question_ask(struct proxy *proxy, enum proxy_message type, uint16_t client_port,
                  long milliseconds, question_done *done, void *owner)
{
    struct message message;
    int pair[2] = {-1, -1};

    message_start(&message, type);
    message_put_number(&message, client_port);
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair);
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = message.fd = pair[1];
    if (theirs < 0 || !message_send(proxy->notices.socket, &message, MSG_DONTWAIT)) {
        done(owner, &(string_list){0});
        return;
    }
    struct question *question = memory_new(sizeof(*question));
    *question = (struct question){done, owner};
    if (event_base_once(proxy->events, io_take(&ours), EV_READ, on_answer, question,
                        &(struct timeval){milliseconds / 1000, milliseconds % 1000 * 1000}) != 0)
        memory_exhausted();
}
