#include "lib/wire/guard.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LIST_LIMIT = 64 << 20,
    QUESTION = 99, /* has only a socket, on which the list itself waits */
};

static bool send_whole(int socket, struct message *message, int flags)
{
    while (!message_send(socket, message, flags))
        if (errno != EINTR)
            return false;
    return true;
}

bool list_send(int socket, enum guard_list type, const string_list *texts, int flags)
{
    AUTO_CLOSE int blob = -1;
    struct message message;

    message_start(&message, type);
    VEC_EACH (text, texts)
        message_put_text(&message, *text);
    if (message.broken) {
        message_start(&message, type);
        blob = blob_make_list(texts);
        if (blob < 0)
            return false;
        message.fd = blob;
    }
    return send_whole(socket, &message, flags);
}

static int ask(int socket, enum guard_list type, const string_list *texts, struct message *more,
               int second, int flags)
{
    struct message message;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    message_start(&message, QUESTION);
    message.fd = theirs;
    bool sent = list_send(ours, type, texts, 0) && (!more || message_send(ours, more, 0)) &&
                (second < 0 || message_send_number(ours, type, 0, second)) &&
                send_whole(socket, &message, flags);
    return sent ? io_take(&ours) : -1;
}

int list_ask(int socket, enum guard_list type, const string_list *texts, int flags)
{
    return ask(socket, type, texts, NULL, -1, flags);
}

int list_ask_by(int socket, struct message *request, int second)
{
    return ask(socket, request->type, &(string_list){0}, request, second, MSG_DONTWAIT);
}

bool list_receive(int socket, struct received_list *list, struct arena *arena, int flags)
{
    struct message message;

    *list = (struct received_list){.answers = -1};
    if (!message_receive(socket, &message, flags))
        return false;
    if (message.type == LIST_RING) {
        *list = (struct received_list){.type = LIST_RING, .answers = message.fd};
        return true;
    }
    if (message.type == QUESTION) {
        list->answers = message.fd;
        if (!message_receive(list->answers, &message, MSG_DONTWAIT))
            return true;
    }
    AUTO_CLOSE int blob = message.fd;
    list->type = message.type;
    if (blob >= 0 && !blob_read_list(&list->texts, arena, blob, LIST_LIMIT))
        list->texts.count = 0;
    while (!message_complete(&message) && !message.broken)
        VEC_PUSH(arena, &list->texts, arena_strdup(arena, message_get_text(&message)));
    return true;
}
