#include "proxy/socks.h"

#include "proxy/memory.h"
#include "proxy/net/dial.h"
#include "proxy/tunnel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    VERSION = 5,
    METHOD_NO_AUTHENTICATION = 0,
    METHOD_NONE_ACCEPTABLE = 0xff,
    COMMAND_CONNECT = 1,
    ADDRESS_IPV4 = 1,
    ADDRESS_NAME = 3,
    ADDRESS_IPV6 = 4,
};

enum reply {
    REPLY_SUCCEEDED = 0,
    REPLY_GENERAL_FAILURE = 1,
    REPLY_NOT_ALLOWED = 2,
    REPLY_NETWORK_UNREACHABLE = 3,
    REPLY_HOST_UNREACHABLE = 4,
    REPLY_CONNECTION_REFUSED = 5,
    REPLY_BAD_COMMAND = 7,
    REPLY_BAD_ADDRESS_TYPE = 8,
};

enum phase {
    PHASE_GREETING,
    PHASE_REQUEST,
    PHASE_DIALLING,
    PHASE_OVER,
};

struct socks {
    struct proxy *proxy;
    struct stream *client;
    enum phase phase;
    struct host_target target;
};

static enum phase answer(struct socks *socks, enum reply reply)
{
    /* The bound address stays zero: it would tell the sandbox about the host's network. */
    const uint8_t bytes[10] = {VERSION, (uint8_t)reply, 0, ADDRESS_IPV4};

    buffer_add(&socks->client->output, bytes, sizeof(bytes));
    return PHASE_OVER;
}

static enum reply reply_for(const struct failure *failure)
{
    if (failure->kind == FAILURE_UNLISTED || failure->kind == FAILURE_BLOCKED)
        return REPLY_NOT_ALLOWED;
    if (failure->kind == FAILURE_LOOKUP || failure->code == EHOSTUNREACH ||
        failure->code == ETIMEDOUT)
        return REPLY_HOST_UNREACHABLE;
    if (failure->code == ENETUNREACH)
        return REPLY_NETWORK_UNREACHABLE;
    return failure->code == ECONNREFUSED ? REPLY_CONNECTION_REFUSED : REPLY_GENERAL_FAILURE;
}

static void on_dialled(void *data, struct stream *origin, const struct failure *failure)
{
    struct socks *socks = data;
    struct failure refusal;

    if (origin && !tunnel_admits(socks->proxy, &socks->target, &refusal)) {
        stream_free(origin);
        origin = NULL;
        failure = &refusal;
    }
    answer(socks, origin ? REPLY_SUCCEEDED : reply_for(failure));
    if (origin)
        tunnel_start(socks->proxy, socks->client, origin, &socks->target);
    else
        stream_close(socks->client);
    free(socks);
}

/* VERSION COUNT METHOD... */
static enum phase read_greeting(struct socks *socks)
{
    struct buffer *input = &socks->client->input;
    const uint8_t *bytes = (const uint8_t *)input->bytes;

    if (input->length >= 1 && bytes[0] != VERSION)
        return PHASE_OVER;
    if (input->length < 2 || input->length < 2U + bytes[1])
        return PHASE_GREETING;
    bool agreed = memchr(bytes + 2, METHOD_NO_AUTHENTICATION, bytes[1]);
    const uint8_t choice[] = {VERSION, agreed ? METHOD_NO_AUTHENTICATION : METHOD_NONE_ACCEPTABLE};
    buffer_add(&socks->client->output, choice, sizeof(choice));
    buffer_drop(input, 2U + bytes[1]);
    return agreed ? PHASE_REQUEST : PHASE_OVER;
}

static bool read_target(struct socks *socks, uint8_t type, const uint8_t *host, size_t length)
{
    uint16_t port = (uint16_t)(host[length] << 8 | host[length + 1]);
    char text[INET6_ADDRSTRLEN];
    const char *name = (const char *)host;
    struct failure failure;

    if (type != ADDRESS_NAME) {
        struct in6_addr address = address_from_ipv4(host);
        if (type == ADDRESS_IPV6)
            memcpy(&address, host, sizeof(address));
        address_format(text, &address);
        name = text;
        length = strlen(text);
    }
    if (host_target_parse(&socks->target, name, length, port)) {
        fake_addresses_restore(&socks->proxy->fake_addresses, &socks->target);
        return true;
    }
    failure_refuse_invalid(&failure, socks->proxy, name, length);
    return false;
}

/* VERSION COMMAND 0 TYPE HOST PORT, where a name starts with its length. */
static enum phase read_request(struct socks *socks)
{
    struct buffer *input = &socks->client->input;
    const uint8_t *bytes = (const uint8_t *)input->bytes;
    struct failure failure;

    if (input->length < 5)
        return PHASE_REQUEST;
    uint8_t type = bytes[3];
    if (bytes[0] != VERSION)
        return answer(socks, REPLY_GENERAL_FAILURE);
    if (bytes[1] != COMMAND_CONNECT)
        return answer(socks, REPLY_BAD_COMMAND);
    if (type != ADDRESS_IPV4 && type != ADDRESS_NAME && type != ADDRESS_IPV6)
        return answer(socks, REPLY_BAD_ADDRESS_TYPE);

    size_t start = type == ADDRESS_NAME ? 5 : 4;
    size_t length = type == ADDRESS_NAME ? bytes[4] : type == ADDRESS_IPV4 ? 4 : 16;
    if (input->length < start + length + 2)
        return PHASE_REQUEST;
    if (!read_target(socks, type, bytes + start, length))
        return answer(socks, REPLY_NOT_ALLOWED);
    if (!tunnel_admits(socks->proxy, &socks->target, &failure))
        return answer(socks, reply_for(&failure));
    buffer_drop(input, start + length + 2);
    socks->target.client_port = stream_peer_port(socks->client);
    dial_start(socks->proxy, &socks->target, on_dialled, socks);
    return PHASE_DIALLING;
}

static void pump(void *data)
{
    struct socks *socks = data;
    struct stream *client = socks->client;

    if (socks->phase == PHASE_GREETING)
        socks->phase = read_greeting(socks);
    if (socks->phase == PHASE_REQUEST)
        socks->phase = read_request(socks);
    if (socks->phase == PHASE_OVER ||
        (socks->phase != PHASE_DIALLING && (client->ended || client->timed_out))) {
        stream_close(client);
        free(socks);
        return;
    }
    stream_sync(client);
}

void socks_serve(struct proxy *proxy, struct stream *client)
{
    struct socks *socks = memory_new(sizeof(*socks));

    *socks = (struct socks){.proxy = proxy, .client = client, .phase = PHASE_GREETING};
    stream_adopt(client, pump, socks);
    stream_set_deadline(client, HANDSHAKE_SECONDS);
    pump(socks);
}
