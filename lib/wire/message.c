#include "lib/wire/message.h"

#include "lib/base/io.h"
#include "lib/base/pass.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

void message_start(struct message *message, uint32_t type)
{
    message->type = type;
    message->fd = -1;
    message->broken = false;
    message->length = 0;
    message->offset = 0;
}

void message_put_bytes(struct message *message, const void *bytes, size_t length)
{
    if (length > MESSAGE_LIMIT - message->length) {
        message->broken = true;
        return;
    }
    memcpy(message->bytes + message->length, bytes, length);
    message->length += length;
}

void message_put_number(struct message *message, uint32_t number)
{
    message_put_bytes(message, &number, sizeof(number));
}

void message_put_text(struct message *message, const char *text)
{
    message_put_bytes(message, text, strlen(text) + 1);
}

void message_get_bytes(struct message *message, void *bytes, size_t length)
{
    message->broken |= length > message->length - message->offset;
    if (message->broken) {
        memset(bytes, 0, length);
        return;
    }
    memcpy(bytes, message->bytes + message->offset, length);
    message->offset += length;
}

uint32_t message_get_number(struct message *message)
{
    uint32_t number;

    message_get_bytes(message, &number, sizeof(number));
    return number;
}

const char *message_get_text(struct message *message)
{
    const char *text = message->bytes + message->offset;

    if (message->broken || !memchr(text, '\0', message->length - message->offset)) {
        message->broken = true;
        return "";
    }
    message->offset += strlen(text) + 1;
    return text;
}

bool message_complete(const struct message *message)
{
    return !message->broken && message->offset == message->length;
}

bool message_send(int socket, struct message *message, int flags)
{
    struct iovec parts[] = {{&message->type, sizeof(message->type)},
                            {message->bytes, message->length}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    union control control = {.room = {0}};

    if (message->broken) {
        errno = EMSGSIZE;
        return false;
    }
    if (message->fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &message->fd, sizeof(int));
        packet.msg_control = &control;
        packet.msg_controllen = sizeof(control);
    }
    return syscall(SYS_sendmsg, socket, &packet, flags | MSG_NOSIGNAL, 0, 0, pass_value()) >= 0;
}

bool message_receive(int socket, struct message *message, int flags)
{
    struct iovec parts[] = {{&message->type, sizeof(message->type)},
                            {message->bytes, MESSAGE_LIMIT}};
    union control control = {.room = {0}};
    /* CMSG_LEN, not CMSG_SPACE: the padding would take in a second descriptor. */
    struct msghdr packet = {.msg_iov = parts,
                            .msg_iovlen = 2,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};

    message_start(message, 0);
    ssize_t got = recvmsg(socket, &packet, flags | MSG_CMSG_CLOEXEC);
    /* A peer that closes with unread mail is reported once, ahead of what it sent before. */
    if (got < 0 && errno == ECONNRESET)
        got = recvmsg(socket, &packet, flags | MSG_CMSG_CLOEXEC);
    if (got < 0)
        return false;
    if (control.header.cmsg_len == CMSG_LEN(sizeof(int)) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&message->fd, CMSG_DATA(&control.header), sizeof(int));
    if ((size_t)got < sizeof(message->type) || (packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC))) {
        io_close(&message->fd);
        errno = got ? EBADMSG : EPIPE;
        return false;
    }
    message->length = (size_t)got - sizeof(message->type);
    return true;
}

bool message_send_number(int socket, uint32_t type, uint32_t number, int fd)
{
    struct message message;

    message_start(&message, type);
    message_put_number(&message, number);
    message.fd = fd;
    return message_send(socket, &message, 0);
}

bool message_post(int socket, uint32_t type, const char *text)
{
    struct message message;

    message_start(&message, type);
    message_put_text(&message, text);
    return message_send(socket, &message, MSG_DONTWAIT);
}

bool message_post_error(int socket, uint32_t type, const struct error *err)
{
    struct message message;

    message_start(&message, type);
    message_put_number(&message, err->kind);
    message_put_text(&message, err->text);
    return message_send(socket, &message, MSG_DONTWAIT);
}

bool message_post_number(int socket, uint32_t type, uint32_t number)
{
    struct message message;

    message_start(&message, type);
    message_put_number(&message, number);
    return message_send(socket, &message, MSG_DONTWAIT);
}
