#include "proxy/upstream/handshake.h"

#include "proxy/http/parser.h"
#include "proxy/mask/trust.h"
#include "proxy/memory.h"
#include "proxy/tls/layer.h"
#include "proxy/tunnel/relay.h"

#include <stdlib.h>
#include <sys/socket.h>

struct handshake {
    struct proxy *proxy;
    const struct parent *parent;
    struct stream *stream;
    struct host_target target;
    struct http_parser *answer; /* to CONNECT; NULL if none is sent */
    struct arena arena;
    dial_done *done;
    void *owner;
};

void upstream_fail(struct failure *failure, struct proxy *proxy, const struct host_target *target,
                   const char *cause)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(failure, FAILURE_CONNECT, "cannot connect to %s: %s",
                host_target_format(host, target, 0), cause);
    failure_tell(failure, proxy, target);
}

/* Hands over the stream, unless there is a problem. */
static void finish(struct handshake *it, const char *problem)
{
    struct failure failure;

    if (problem) {
        stream_free(it->stream);
        upstream_fail(&failure, it->proxy, &it->target, problem);
        it->done(it->owner, NULL, &failure);
    } else {
        it->done(it->owner, it->stream, NULL);
    }
    if (it->answer)
        http_parser_free(it->answer);
    arena_free(&it->arena);
    free(it);
}

/* A stream has one layer of TLS, and interception may want it. So the parent's goes behind a pair.
 */
static const char *unwrap(struct handshake *it)
{
    const struct host_target unscreened = {.is_address = true};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return arena_printf(&it->arena, "%m");
    relay_start(it->proxy, stream_new(it->proxy->events, ends[0]), it->stream, &unscreened);
    it->stream = stream_new(it->proxy->events, ends[1]);
    return NULL;
}

static const char *take_answer(struct handshake *it, enum parse_result result)
{
    unsigned status = http_parser_message(it->answer)->status;

    if (result != PARSE_COMPLETE)
        return arena_printf(&it->arena, "%s gave no HTTP answer: %s", it->parent->name,
                            http_parser_problem(it->answer));
    if (status / 100 != 2)
        return upstream_explain(it->proxy, it->parent, status, &it->arena);
    return it->stream->tls ? unwrap(it) : NULL;
}

static const char *explain_silence(struct handshake *it)
{
    const char *problem = stream_tls_problem(it->stream);

    if (problem)
        return arena_printf(&it->arena, "TLS with %s failed: %s", it->parent->name, problem);
    return arena_printf(&it->arena, "%s %s", it->parent->name,
                        it->stream->ended ? "closed the connection" : "did not answer in time");
}

static void pump(void *data)
{
    struct handshake *it = data;
    struct stream *stream = it->stream;

    stream_sync(stream);
    enum parse_result result =
        it->answer ? http_parser_read_head(it->answer, &stream->input) : PARSE_NEEDS_MORE;
    if (result != PARSE_NEEDS_MORE)
        finish(it, take_answer(it, result));
    else if (!it->answer && (!stream->tls || stream->tls->has_shaken_hands))
        finish(it, NULL);
    else if (stream->ended || stream->timed_out)
        finish(it, explain_silence(it));
}

static void ask_for_tunnel(struct handshake *it)
{
    struct buffer *out = &it->stream->output;
    char host[HOST_TARGET_TEXT_SIZE];

    host_target_format(host, &it->target, 0);
    buffer_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", host, host);
    if (it->parent->authorization)
        buffer_printf(out, "Proxy-Authorization: %s\r\n", it->parent->authorization);
    buffer_printf(out, "\r\n");
    it->answer = http_parser_new(EXPECT_RESPONSE_TO_HEAD);
}

void upstream_shake_hands(struct proxy *proxy, const struct parent *parent, struct stream *stream,
                          const struct host_target *target, bool plain, dial_done *done,
                          void *owner)
{
    struct handshake *it = memory_new(sizeof(*it));

    *it = (struct handshake){.proxy = proxy,
                             .parent = parent,
                             .stream = stream,
                             .target = *target,
                             .done = done,
                             .owner = owner};
    stream_adopt(stream, pump, it);
    stream_set_deadline(stream, HANDSHAKE_SECONDS);
    /* First, so that the password waits in the output until the parent is verified. */
    if (parent->secure)
        stream_secure(stream, tls_layer_connect(trust_of_origins(proxy), &parent->peer, false));
    if (!plain)
        ask_for_tunnel(it);
    pump(it);
}
