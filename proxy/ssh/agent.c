#include "proxy/ssh/agent.h"

#include "lib/base/digest.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/policy/schema/git_records.h"
#include "proxy/memory.h"
#include "proxy/ssh/launcher.h"
#include "proxy/ssh/request.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* The comment by which sbxsh-git-sign knows its key. */
#define SIGNING_COMMENT "signs for git"

enum {
    LENGTH_SIZE = 4,
    AGENT_MESSAGE_LIMIT = STREAM_WINDOW / 2,
    CLIENT_LIMIT = 256,
};

/* A client's own connection to one agent, which remembers the servers that the client has shown. */
struct backend {
    int fd;
    char digest[33]; /* of the grant that it was made for */
};

struct client {
    struct proxy *proxy;
    struct stream *stream;
    bool is_bound; /* it has shown a server, so it is about to log in */
    struct backend backends[SSH_AGENT_LIMIT];
};

struct request {
    struct client *client;
    struct arena arena;
    struct cursor whole; /* with its length */
    VEC(struct ssh_grant) grants;
};

static void notify(struct request *request, const char *text)
{
    notices_send(&request->client->proxy->notices, text_escape(&request->arena, text));
}

static void refuse(struct request *request, const char *reason)
{
    const char *text = arena_printf(&request->arena, "the ssh agent refused: %s", reason);

    notify(request, text);
    audit_refusal(&request->client->proxy->audit, "", text);
}

static void list_grants(struct request *request)
{
    const struct proxy *proxy = request->client->proxy;

    VEC_EACH (key, &proxy->policy.ssh_keys) {
        bool is_roots = key->secret && proxy->policy.enrolled;
        const struct given_value *value = values_find(
            &proxy->values, is_roots ? VALUE_SSH_STORED : VALUE_SSH_KEY, ssh_key_name(key));
        struct ssh_grant grant = {ssh_key_name(key), .key = value ? value->bytes : NULL,
                                  .key_length = value ? value->length : 0};
        if (key->sign)
            VEC_PUSH(&request->arena, &request->grants, grant);
        VEC_EACH (host, &key->hosts) {
            grant.destination = *host;
            VEC_PUSH(&request->arena, &request->grants, grant);
        }
    }
    if (request->grants.count > SSH_AGENT_LIMIT) {
        notify(request, "credentials.sshKeys has over 64 destinations; the rest are left out");
        request->grants.count = SSH_AGENT_LIMIT;
    }
}

/* Returns the connection to the agent of that grant, or -1. */
static int open_backend(struct request *request, const struct ssh_grant *grant)
{
    struct proxy *proxy = request->client->proxy;
    unsigned index = (unsigned)(grant - request->grants.items);
    struct backend *backend = &request->client->backends[index];
    struct digest digest;
    struct error err;

    digest_start(&digest);
    digest_text(&digest, grant->destination);
    digest_text(&digest, grant->key);
    const char *name = digest_name(&digest, &request->arena, sizeof(backend->digest) - 1);
    /* An agent speaks only when asked, so one that is ready now has ended. */
    if (!strcmp(backend->digest, name) && poll(&(struct pollfd){backend->fd, POLLIN, 0}, 1, 0) == 0)
        return backend->fd;
    io_close(&backend->fd);
    memcpy(backend->digest, name, sizeof(backend->digest));
    if (grant->key)
        backend->fd = ssh_launcher_connect(proxy->ssh.launcher, index, grant, &err);
    else
        error_format(&err, ERROR_FAULT, "%s",
                     proxy->policy.enrolled ? "it has no value; ask an admin to set it"
                                            : "it is not set, or can't be read");
    if (backend->fd < 0)
        notify(request, arena_printf(&request->arena, "the ssh key %s is not in the agent: %s",
                                     grant->name, err.text));
    return backend->fd;
}

static struct cursor receive(struct arena *arena, int fd, size_t length)
{
    uint8_t *bytes = length <= AGENT_MESSAGE_LIMIT ? arena_alloc(arena, length) : NULL;

    if (bytes && length && recv(fd, bytes, length, MSG_WAITALL) == (ssize_t)length)
        return (struct cursor){bytes, length, false};
    return (struct cursor){.overrun = true};
}

/* Passes the request on. Returns whether the answer has that type, and what follows the type. */
static bool ask(struct request *request, const struct ssh_grant *grant, enum agent_message type,
                struct cursor *answer)
{
    int fd = open_backend(request, grant);

    if (fd < 0)
        return false;
    *answer = (struct cursor){.overrun = true};
    if (send(fd, request->whole.at, request->whole.left, MSG_NOSIGNAL) ==
        (ssize_t)request->whole.left) {
        struct cursor length = receive(&request->arena, fd, LENGTH_SIZE);
        *answer = receive(&request->arena, fd, cursor_number(&length, LENGTH_SIZE));
    }
    if (answer->overrun)
        shutdown(fd, SHUT_RDWR);
    return cursor_number(answer, 1) == type;
}

static void put_number(struct buffer *buffer, size_t number)
{
    buffer_add(buffer, &(uint32_t){htonl((uint32_t)number)}, LENGTH_SIZE);
}

static void put_string(struct buffer *buffer, const void *bytes, size_t length)
{
    put_number(buffer, length);
    buffer_add(buffer, bytes, length);
}

static const char *list_destinations(struct request *request)
{
    const char *text = NULL;

    VEC_EACH (grant, &request->grants)
        if (grant->destination)
            text = arena_printf(&request->arena, "%s %s", text ?: "logins only to",
                                grant->destination);
    return arena_printf(&request->arena, "credentials.sshKeys allows %.1000s", text ?: "no login");
}

/* An agent lists its key to a bound client only if that client's server is the destination. */
static enum agent_message list_keys(struct request *request, struct buffer *reply)
{
    struct buffer keys = {0};
    size_t count = 0;
    struct cursor answer;

    VEC_EACH (grant, &request->grants) {
        if ((request->client->is_bound && !grant->destination) ||
            !ask(request, grant, AGENT_IDENTITIES, &answer) || !cursor_number(&answer, LENGTH_SIZE))
            continue;
        struct cursor key = cursor_vector(&answer, LENGTH_SIZE);
        const char *comment = arena_printf(&request->arena, "%s %s%s", grant->name,
                                           grant->destination ? "logs in to " : SIGNING_COMMENT,
                                           grant->destination ?: "");
        put_string(&keys, key.at, key.left);
        put_string(&keys, comment, strlen(comment));
        count++;
    }
    if (!count && request->client->is_bound)
        refuse(request, arena_printf(&request->arena, "it has no key for this host; %s",
                                     list_destinations(request)));
    put_number(reply, count);
    buffer_move(reply, &keys);
    return AGENT_IDENTITIES;
}

static enum agent_message bind_to_server(struct request *request)
{
    bool taken = false;
    struct cursor answer;

    request->client->is_bound = true;
    VEC_EACH (grant, &request->grants)
        taken |= grant->destination && ask(request, grant, AGENT_SUCCESS, &answer);
    return taken ? AGENT_SUCCESS : AGENT_FAILURE;
}

static void audit_use(struct request *request, const struct ssh_grant *grant)
{
    struct host_target target = {0};

    if (grant->destination)
        ssh_destination_parse(&target, grant->destination);
    audit_secret_use(&request->client->proxy->audit, grant->name, &target);
}

static enum agent_message sign(struct request *request, bool is_login, struct buffer *reply)
{
    struct cursor answer;

    VEC_EACH (grant, &request->grants) {
        if (is_login != (grant->destination != NULL) ||
            !ask(request, grant, AGENT_SIGNATURE, &answer))
            continue;
        audit_use(request, grant);
        buffer_add(reply, answer.at, answer.left);
        return AGENT_SIGNATURE;
    }
    if (!is_login)
        refuse(request, "only a key with sign = true in credentials.sshKeys signs for git");
    else if (request->client->is_bound)
        refuse(request, list_destinations(request));
    else
        refuse(request, "the client does not show whom it logs in to, as OpenSSH does from 8.9");
    return AGENT_FAILURE;
}

static enum agent_message answer_request(struct request *request, struct cursor message,
                                         struct buffer *reply)
{
    switch (ssh_request_classify(message)) {
    case SSH_REQUEST_LIST:
        return list_keys(request, reply);
    case SSH_REQUEST_BIND:
        return bind_to_server(request);
    case SSH_REQUEST_LOGIN:
        return sign(request, true, reply);
    case SSH_REQUEST_GIT_SIGNATURE:
        return sign(request, false, reply);
    case SSH_REQUEST_FILE_SIGNATURE:
        refuse(request, "its keys sign for git, and in no other namespace");
        break;
    case SSH_REQUEST_CHANGE:
        refuse(request, "credentials.sshKeys alone says which keys it has; for others, start an "
                        "ssh-agent of your own");
        break;
    case SSH_REQUEST_UNSUPPORTED:
        break;
    }
    return AGENT_FAILURE;
}

/* Returns whether there was a whole request to answer. One that is too long ends the client. */
static bool take_request(struct client *client)
{
    struct stream *stream = client->stream;
    struct cursor input = {(const uint8_t *)stream->input.bytes, stream->input.length, false};
    struct request request = {.client = client, .whole = input};
    uint64_t length = cursor_number(&input, LENGTH_SIZE);
    struct cursor message = cursor_take(&input, length);
    struct buffer reply = {0};

    stream->ended |= length > AGENT_MESSAGE_LIMIT;
    if (input.overrun || length > AGENT_MESSAGE_LIMIT)
        return false;
    request.whole.left -= input.left;
    list_grants(&request);
    uint8_t type = (uint8_t)answer_request(&request, message, &reply);
    put_number(&stream->output, sizeof(type) + reply.length);
    buffer_add(&stream->output, &type, sizeof(type));
    buffer_move(&stream->output, &reply);
    buffer_drop(&stream->input, request.whole.left);
    arena_free(&request.arena);
    return true;
}

static void pump(void *data)
{
    struct client *client = data;
    struct stream *stream = client->stream;

    bool has_more = !stream_has_room(stream) || (take_request(client) && stream->input.length);

    stream_sync(stream);
    /* Each request blocks the proxy, so a row of them takes turns with all else. */
    stream_set_deadline_ms(stream, has_more && stream_has_room(stream) ? 1 : 0);
    if (!stream->sealed && (has_more || !stream->ended))
        return;
    for (size_t i = 0; i < COUNT_OF(client->backends); i++)
        io_close(&client->backends[i].fd);
    stream_close(stream);
    free(client);
}

void ssh_agent_serve(struct proxy *proxy, struct stream *stream)
{
    if (proxy->ssh.clients >= CLIENT_LIMIT) {
        notices_send(&proxy->notices, "the ssh agent has 256 clients already; close some");
        stream_free(stream);
        return;
    }
    struct client *client = memory_new(sizeof(*client));
    client->proxy = proxy;
    client->stream = stream;
    for (size_t i = 0; i < COUNT_OF(client->backends); i++)
        client->backends[i].fd = -1;
    stream_count_in(stream, &proxy->ssh.clients);
    stream_adopt(stream, pump, client);
    pump(client);
}
