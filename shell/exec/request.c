#include "shell/exec/request.h"

#include "lib/base/io.h"
#include "lib/policy/codec.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "lib/wire/parcel.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

void request_transfer_descriptors(struct codec *codec, struct descriptors *given)
{
    size_t count = codec_count(codec, given->list.count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, &given->list, (struct descriptor){.fd = -1, .original = -1});
        struct descriptor *one = &given->list.items[i];
        one->number = (int)codec_number(codec, (size_t)one->number, INT_MAX);
        one->is_terminal = codec_number(codec, one->is_terminal, true);
        one->path = codec_optional_text(codec, one->path);
    }
}

static void transfer(struct codec *codec, struct command *command)
{
    command->shell = codec_text(codec, command->shell);
    codec_texts(codec, &command->argv);
    command->foreground = codec_number(codec, command->foreground, true);
    command->holds = codec_number(codec, command->holds, true);
    command->folder = codec_text(codec, command->folder);
    codec_texts(codec, &command->environment);
    request_transfer_descriptors(codec, &command->descriptors);
}

bool request_send(int socket, const struct command *command, struct arena *arena, struct error *err)
{
    struct codec codec = {.arena = arena};
    struct command copy = *command;
    struct message message;

    transfer(&codec, &copy);
    message_start(&message, INIT_COMMAND);
    message_put_bytes(&message, &command->attributes, sizeof(command->attributes));
    message_put_bytes(&message, &command->rlimits, sizeof(command->rlimits));
    /* An init that has turned the command away has said why on this socket. */
    return parcel_send(socket, &message, codec_finish(&codec), MSG_DONTWAIT) || errno == EPIPE ||
           error_set(err, "cannot pass the command to its session: %m; check the limits on open "
                          "files and file size");
}

size_t request_send_descriptors(int socket, const struct descriptors *given, size_t from, size_t to)
{
    struct message message;

    message_start(&message, INIT_DESCRIPTOR);
    for (; from < to; from++) {
        message.fd = given->list.items[from].fd;
        if (!message_send(socket, &message, MSG_DONTWAIT))
            break;
    }
    return from;
}

static bool decode(struct message *message, struct command *command, struct arena *arena)
{
    struct codec codec = {.arena = arena};

    message_get_bytes(message, &command->attributes, sizeof(command->attributes));
    message_get_bytes(message, &command->rlimits, sizeof(command->rlimits));
    codec.in = parcel_get(message, arena);
    io_close(&message->fd);
    if (!codec.in)
        return false;
    transfer(&codec, command);
    errno = EBADMSG;
    return message_complete(message) && !codec.broken;
}

static bool receive(int socket, struct command *command, struct arena *arena)
{
    VEC(int) passed = {0};
    struct message message;

    do {
        if (!message_receive(socket, &message, 0))
            return false;
        if (message.type == INIT_DESCRIPTOR)
            VEC_PUSH(arena, &passed, message.fd);
        else if (message.type == INIT_COMMAND && !decode(&message, command, arena))
            return false;
    } while (message.type != INIT_GO);
    errno = EBADMSG;
    if (!command->shell || passed.count != command->descriptors.list.count)
        return false;
    for (size_t i = 0; i < passed.count; i++) {
        struct descriptor *one = &command->descriptors.list.items[i];
        one->fd = passed.items[i];
        if (fstat(one->fd, &one->info) < 0)
            return false;
    }
    return true;
}

bool request_receive(int socket, struct command *command, struct arena *arena, struct error *err)
{
    *command = (struct command){0};
    return receive(socket, command, arena) ||
           error_set(err, "the session cannot take the command: %m; check the limit on open files");
}

bool request_withdraw(int socket)
{
    struct message message;
    bool withdrawn = false;

    while (message_receive(socket, &message, MSG_DONTWAIT) || errno == EBADMSG) {
        withdrawn |= message.type == INIT_GO;
        io_close(&message.fd);
    }
    return withdrawn;
}

pid_t request_maker_of(int pair)
{
    struct ucred maker = {0};

    getsockopt(pair, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof(maker)});
    return maker.pid;
}
