#include "proxy/tunnel/intercept.h"

#include "proxy/h2/session.h"
#include "proxy/http/session.h"
#include "proxy/memory.h"
#include "proxy/rewrite/rewrite.h"
#include "proxy/tls/layer.h"
#include "proxy/tunnel/relay.h"
#include "proxy/tunnel/sniff.h"

#include <stdlib.h>
#include <string.h>

enum phase {
    PHASE_FIRST_BYTES,
    PHASE_ORIGIN, /* a client that speaks both versions waits to be offered the origin's */
    PHASE_CLIENT,
    PHASE_HTTP_1, /* the last four end the interception's own part */
    PHASE_HTTP_2,
    PHASE_RELAY,
    PHASE_CLOSE,
};

struct interception {
    struct proxy *proxy;
    enum phase phase;
    struct http_site site;
    struct stream *client;
    struct stream *origin; /* until it goes to `origins` */
    struct origins *origins;
    unsigned protocols; /* that the client offers */
};

static void pump(void *data);

static long patience(const struct interception *it)
{
    return it->proxy->policy.tls.handshake_timeout_ms.value;
}

static enum phase give_up(const struct interception *it, const char *cause, const char *remedy)
{
    char host[HOST_TARGET_TEXT_SIZE];
    struct failure failure;

    failure_set(&failure, FAILURE_TLS, "cannot intercept %s: %s%s",
                host_target_format(host, &it->site.target, 0), cause, remedy);
    failure_tell(&failure, it->proxy, &it->site.target);
    return PHASE_CLOSE;
}

static enum phase give_up_waiting(const struct interception *it)
{
    return give_up(it, "the client's handshake took longer than ",
                   "network.tlsTerminate.handshakeTimeoutMs");
}

static enum phase leave_unread(const struct interception *it, const char *cause)
{
    struct failure failure;

    return rewrite_permits_tunnel(it->proxy, &it->site.target, cause, &failure) ? PHASE_RELAY
                                                                                : PHASE_CLOSE;
}

/* A port that is named for another protocol is looked at only for git.push, and must work. */
static bool is_only_for_pushes(const struct interception *it)
{
    return it->proxy->policy.git_pushes.count &&
           rewrite_need_of(it->proxy, &it->site.target) == REWRITE_NEEDLESS;
}

static void gather_origins(struct interception *it, bool for_http_2)
{
    it->origins = origins_new(it->proxy, &it->site,
                              for_http_2 ? ORIGINS_FOR_HTTP_2 : ORIGINS_FOR_HTTP_1, it->origin);
    it->origin = NULL;
    origins_adopt(it->origins, pump, it);
}

static enum phase take_hello(struct interception *it, enum tls_hello_kind kind,
                             const struct tls_hello *hello)
{
    struct host_target *target = &it->site.target;

    if (!sniff_hello(it->proxy, it->client, target, kind, hello))
        return PHASE_CLOSE;
    if (!it->proxy->tls)
        return leave_unread(it, intercept_obstacle(it->proxy, target));
    if (hello->protocols == ALPN_OTHER || (!hello->protocols && is_only_for_pushes(it)))
        return leave_unread(it, "the client's TLS is for another protocol than HTTP");
    /* It differs only where the client has another name for localhost. */
    if (kind == HELLO_NAMED)
        host_target_parse(target, hello->name, hello->name_length, target->port);
    it->site.is_secure = true;
    it->protocols = hello->protocols;
    stream_set_deadline(it->client, 0);
    gather_origins(it, hello->protocols & ALPN_HTTP_2);
    return PHASE_ORIGIN;
}

static bool greets_in_ssh(const struct stream *stream)
{
    return stream->input.length >= strlen("SSH-") &&
           !memcmp(stream->input.bytes, "SSH-", strlen("SSH-"));
}

static enum phase take_greeting(const struct interception *it)
{
    struct failure failure;

    return rewrite_permits_greeting(it->proxy, &it->site.target, greets_in_ssh(it->origin),
                                    &failure)
               ? PHASE_RELAY
               : PHASE_CLOSE;
}

static enum phase read_first_bytes(struct interception *it)
{
    const struct buffer *input = &it->client->input;
    struct tls_hello hello;
    enum tls_hello_kind kind = tls_hello_read(&hello, input->bytes, input->length);

    if (kind != HELLO_INCOMPLETE && kind != HELLO_NOT_TLS)
        return take_hello(it, kind, &hello);
    enum plain_kind plain =
        kind == HELLO_NOT_TLS ? sniff_plain(input->bytes, input->length) : PLAIN_INCOMPLETE;
    if (plain == PLAIN_HTTP_1 || plain == PLAIN_HTTP_2) {
        gather_origins(it, plain == PLAIN_HTTP_2);
        return plain == PLAIN_HTTP_2 ? PHASE_HTTP_2 : PHASE_HTTP_1;
    }
    if (it->origin->input.length && !sniff_greets_in_http_2(&it->origin->input))
        return take_greeting(it);
    /* The client's word is not enough: a web server may overlook a line, and serve what follows. */
    if (rewrite_awaits_greeting(it->proxy, &it->site.target) && greets_in_ssh(it->client) &&
        !it->origin->input.length && !it->origin->ended && !it->client->timed_out)
        return PHASE_FIRST_BYTES;
    /* Clients open spare connections. One that is closed unused has not been refused anything. */
    if (it->client->ended && !input->length &&
        rewrite_need_of(it->proxy, &it->site.target) == REWRITE_REQUIRED)
        return PHASE_CLOSE;
    if (plain == PLAIN_OTHER || it->client->ended)
        return leave_unread(it, "the client speaks neither TLS nor HTTP");
    if (it->client->timed_out)
        return is_only_for_pushes(it) ? PHASE_RELAY : give_up_waiting(it);
    return it->origin->ended ? PHASE_CLOSE : PHASE_FIRST_BYTES;
}

/* The client's handshake follows a failed one too: the answer to its request will say why. */
static enum phase await_origin(struct interception *it)
{
    bool has_choice = (it->protocols & ALPN_HTTP_1) && (it->protocols & ALPN_HTTP_2);
    struct error err;

    if (it->client->ended || !it->proxy->tls)
        return PHASE_CLOSE;
    if (has_choice && !origins_are_settled(it->origins))
        return PHASE_ORIGIN;
    bool http_2 = has_choice ? origins_speak_http_2(it->origins) : it->protocols & ALPN_HTTP_2;
    struct tls_layer *layer = tls_layer_accept(it->proxy->tls, &it->site.target,
                                               http_2 ? ALPN_HTTP_2 : ALPN_HTTP_1, &err);
    if (!layer)
        return give_up(it, err.text, "");
    stream_set_deadline_ms(it->client, patience(it));
    stream_secure(it->client, layer);
    return PHASE_CLIENT;
}

static enum phase await_client(const struct interception *it)
{
    const struct tls_layer *layer = it->client->tls;

    if (layer->has_shaken_hands)
        return layer->protocol == ALPN_HTTP_2 ? PHASE_HTTP_2 : PHASE_HTTP_1;
    if (layer->fault == TLS_FAULT_DISTRUSTED)
        return give_up(it, "the client does not trust the sandbox's certificate authority",
                       "; have it read $SSL_CERT_FILE, or list the host in "
                       "network.tlsTerminate.excludeDomains");
    if (layer->problem)
        return give_up(it, "the client's handshake failed: ", layer->problem);
    if (it->client->timed_out)
        return give_up_waiting(it);
    return it->client->ended ? PHASE_CLOSE : PHASE_CLIENT;
}

static void hand_over(struct interception *it)
{
    if (it->phase == PHASE_HTTP_1) {
        http_session_serve_tunnel(it->proxy, it->client, it->origins);
    } else if (it->phase == PHASE_HTTP_2) {
        h2_session_serve(it->proxy, it->client, it->origins);
    } else {
        stream_count_in(it->client, NULL);
        if (it->phase == PHASE_RELAY) {
            relay_start(it->proxy, it->client, it->origin, &it->site.target);
        } else {
            origins_free(it->origins);
            stream_free(it->origin);
            stream_close(it->client);
        }
    }
    free(it);
}

static void pump(void *data)
{
    struct interception *it = data;
    bool again = true;

    while (again) {
        enum phase before = it->phase;
        if (it->origins)
            origins_receive(it->origins);
        it->phase = before == PHASE_FIRST_BYTES ? read_first_bytes(it)
                    : before == PHASE_ORIGIN    ? await_origin(it)
                                                : await_client(it);
        if (it->phase >= PHASE_HTTP_1) {
            hand_over(it);
            return;
        }
        again = stream_sync(it->client) || it->phase != before;
        again |= it->origins ? origins_sync(it->origins) : stream_sync(it->origin);
    }
}

void intercept_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                     const struct host_target *target)
{
    struct interception *it = memory_new(sizeof(*it));

    *it = (struct interception){
        .proxy = proxy, .site.target = *target, .client = client, .origin = origin};
    if (proxy->tls)
        stream_count_in(client, tls_connection_count(proxy->tls));
    stream_adopt(client, pump, it);
    stream_adopt(origin, pump, it);
    stream_set_deadline_ms(client, patience(it));
    pump(it);
}
