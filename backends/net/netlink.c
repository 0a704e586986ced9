#include "backends/net/netlink.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static void append(struct netlink *request, const void *bytes, size_t size)
{
    if (NLMSG_ALIGN(size) > sizeof(request->bytes) - request->length)
        abort();
    memcpy(request->bytes + request->length, bytes, size);
    request->length += NLMSG_ALIGN(size);

    uint32_t length = (uint32_t)(request->length - request->message);
    memcpy(request->bytes + request->message, &length, sizeof(length));
}

void netlink_begin(struct netlink *request, int type, int flags, const void *head, size_t size)
{
    struct nlmsghdr header = {.nlmsg_type = (uint16_t)type,
                              .nlmsg_flags = (uint16_t)(NLM_F_REQUEST | flags)};

    request->message = request->length;
    append(request, &header, sizeof(header));
    append(request, head, size);
}

void netlink_put(struct netlink *request, int type, const void *value, size_t size)
{
    struct nlattr header = {(uint16_t)(sizeof(header) + size), (uint16_t)type};

    append(request, &header, sizeof(header));
    append(request, value, size);
}

void netlink_put_text(struct netlink *request, int type, const char *text)
{
    netlink_put(request, type, text, strlen(text) + 1);
}

void netlink_put_big_endian(struct netlink *request, int type, uint32_t number)
{
    netlink_put(request, type, &(uint32_t){htonl(number)}, sizeof(number));
}

size_t netlink_open(struct netlink *request, int type)
{
    size_t opened = request->length;

    netlink_put(request, type | NLA_F_NESTED, "", 0);
    return opened;
}

void netlink_close(struct netlink *request, size_t opened)
{
    uint16_t length = (uint16_t)(request->length - opened);

    memcpy(request->bytes + opened, &length, sizeof(length));
}

bool netlink_send(const struct netlink *request, int socket)
{
    struct {
        struct nlmsghdr header;
        struct nlmsgerr refusal;
    } answer;
    int cause = 0;

    if (send(socket, request->bytes, request->length, 0) < 0)
        return false;
    /* The work is done within the send, and only a refusal is answered. */
    while (recv(socket, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer))
        if (!cause && answer.header.nlmsg_type == NLMSG_ERROR)
            cause = -answer.refusal.error;
    errno = cause;
    return cause == 0;
}
