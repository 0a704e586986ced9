#include "proxy/http/link.h"

#include "proxy/h2/stream.h"
#include "proxy/mask/trust.h"
#include "proxy/memory.h"
#include "proxy/net/dial.h"
#include "proxy/tls/layer.h"

#include <stdlib.h>

static void wake_owner(void *data)
{
    const struct link_plan *plan = ((struct link *)data)->plan;

    plan->wake(plan->owner);
}

static void fail(struct link *link, const struct failure *failure)
{
    link->failure = memory_new(sizeof(*failure));
    *link->failure = *failure;
    link->phase = LINK_FAILED;
}

static void speak(struct link *link, bool http_2)
{
    const struct tls_layer *tls = link->stream->tls;

    stream_set_deadline(link->stream, 0);
    link->is_new = true;
    link->phase = http_2 ? LINK_HTTP_2 : LINK_HTTP_1;
    if (http_2)
        link->h2 = h2_connection_new(link->stream, H2_TO_ORIGIN);
    else
        link->h1 =
            (struct h1_end){.stream = link->stream,
                            .parser = http_parser_new(EXPECT_RESPONSE),
                            .is_doubtful = tls && !tls->protocol && !(tls->offered & ALPN_HTTP_2)};
}

static void take_stream(struct link *link, struct stream *stream)
{
    const struct link_plan *plan = link->plan;
    bool wants_http_2 = plan->kind == ORIGINS_FOR_HTTP_2;

    link->stream = stream;
    stream_adopt(stream, wake_owner, link);
    if (!plan->site.is_secure) {
        speak(link, wants_http_2);
        return;
    }
    link->phase = LINK_SHAKING_HANDS;
    stream_set_deadline_ms(stream, plan->proxy->policy.tls.handshake_timeout_ms.value);
    stream_secure(
        stream, tls_layer_connect(trust_of_origins(plan->proxy), &plan->site.target, wants_http_2));
}

static void on_dialled(void *data, struct stream *stream, const struct failure *failure)
{
    struct link *link = data;

    if (!link->plan) {
        stream_free(stream);
        free(link);
        return;
    }
    if (stream)
        take_stream(link, stream);
    else
        fail(link, failure);
    wake_owner(link);
}

/* A parent proxy may be sent an http:// URL. For an https:// one it is asked for a tunnel. */
static bool is_forwardable(const struct link_plan *plan)
{
    return plan->kind == ORIGINS_FOR_URLS && !plan->site.is_secure;
}

static void dial(struct link *link)
{
    const struct link_plan *plan = link->plan;

    link->phase = LINK_DIALLING;
    (is_forwardable(plan) ? dial_start_plain : dial_start)(plan->proxy, &plan->site.target,
                                                           on_dialled, link);
}

struct link *link_new(const struct link_plan *plan, struct stream *stream)
{
    struct link *link = memory_new(sizeof(*link));

    link->plan = plan;
    if (stream)
        take_stream(link, stream);
    else
        dial(link);
    return link;
}

static void report_handshake(struct link *link)
{
    const struct link_plan *plan = link->plan;
    const struct stream *stream = link->stream;
    const char *problem = stream_tls_problem(stream);
    char host[HOST_TARGET_TEXT_SIZE];
    struct failure failure;

    host_target_format(host, &plan->site.target, 0);
    if (problem && stream->tls->fault == TLS_FAULT_UNVERIFIED)
        failure_set(&failure, FAILURE_TLS,
                    "cannot verify the certificate of %s: %s; nothing was sent. A private "
                    "authority belongs in network.tlsTerminate.extraCaCertPaths",
                    host, problem);
    else if (stream->ended)
        failure_set(&failure, FAILURE_TLS, "the TLS handshake with %s failed: %s", host,
                    problem ?: "it closed the connection");
    else
        failure_set(&failure, FAILURE_TLS,
                    "the TLS handshake with %s took longer than "
                    "network.tlsTerminate.handshakeTimeoutMs (%ld)",
                    host, plan->proxy->policy.tls.handshake_timeout_ms.value);
    failure_tell(&failure, plan->proxy, &plan->site.target);
    fail(link, &failure);
}

static void check_handshake(struct link *link)
{
    struct stream *stream = link->stream;
    const struct tls_layer *tls = stream->tls;

    if (tls->has_shaken_hands) {
        speak(link, tls->protocol == ALPN_HTTP_2);
    } else if (tls->fault == TLS_FAULT_NO_PROTOCOL && !(tls->offered & ALPN_HTTP_2)) {
        tls_note_h2_only(trust_of_origins(link->plan->proxy), &link->plan->site.target);
        stream_free(stream);
        link->stream = NULL;
        dial(link);
    } else if (stream->ended || stream->timed_out) {
        report_handshake(link);
    }
}

void link_receive(struct link *link)
{
    if (link->phase == LINK_SHAKING_HANDS)
        check_handshake(link);
    if (link->phase == LINK_HTTP_2)
        h2_connection_receive(link->h2);
}

struct http_end *link_take(struct link *link, const struct http_site *site)
{
    struct http_hop hop = {.site = site};

    /* A new one is taken as it is, or an origin that hangs up at once would be dialled for ever. */
    if (link->phase == LINK_HTTP_2 && (link->is_new || h2_connection_is_ready(link->h2))) {
        link->is_new = false;
        return h2_ask_origin(link->h2, site);
    }
    if (link->phase != LINK_HTTP_1 || link->h1.is_held || !(link->is_new || h1_is_ready(&link->h1)))
        return NULL;
    link->is_new = false;
    if (is_forwardable(link->plan))
        hop.is_proxy =
            dial_forwards(link->plan->proxy, &link->plan->site.target, &hop.authorization);
    return h1_ask_origin(&link->h1, &hop);
}

bool link_sync(struct link *link)
{
    link->is_new = false;
    if (link->phase == LINK_HTTP_2)
        return h2_connection_sync(link->h2);
    return link->stream && stream_sync(link->stream);
}

bool link_is_spent(const struct link *link)
{
    if (link->phase == LINK_HTTP_2)
        return !h2_connection_is_ready(link->h2) && !h2_connection_is_held(link->h2);
    return link->phase == LINK_HTTP_1 && !link->h1.is_held && !h1_is_ready(&link->h1);
}

static void hang_up(struct link *link)
{
    struct stream *stream = link->stream;

    /* An origin that answered early may still be reading. For any other, little is kept. */
    if (link->phase == LINK_HTTP_1 && h1_wrote_all(&link->h1) && !stream_is_flushed(stream) &&
        (h1_was_answered(&link->h1) || stream_has_room(stream))) {
        stream_close(stream);
        return;
    }
    /* TLS must not vouch for the end of something that was broken off. */
    if (link->phase == LINK_HTTP_1 && link->h1.was_used && !link->h1.keep)
        stream_cut(stream);
    else
        stream_finish(stream);
    stream_sync(stream);
    stream_free(stream);
}

void link_free(struct link *link)
{
    if (link->phase == LINK_DIALLING) {
        link->plan = NULL;
        return;
    }
    /* Some servers of HTTP/2 let a handshake without it pass, and then hang up. */
    if (link->h1.is_doubtful && (link->h1.was_used || !h1_is_ready(&link->h1)))
        tls_note_h2_only(trust_of_origins(link->plan->proxy), &link->plan->site.target);
    if (link->h1.parser)
        http_parser_free(link->h1.parser);
    h2_connection_free(link->h2);
    if (link->stream)
        hang_up(link);
    free(link->failure);
    free(link);
}
