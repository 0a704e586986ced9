#include "proxy/http/session.h"

#include "proxy/http/answer.h"
#include "proxy/http/exchange.h"
#include "proxy/http/h1.h"
#include "proxy/memory.h"
#include "proxy/net/dial.h"
#include "proxy/tunnel.h"

#include <stdlib.h>

enum phase {
    PHASE_HEAD,
    PHASE_DIALLING, /* for a CONNECT */
    PHASE_EXCHANGE,
    PHASE_TUNNEL, /* the last three end the session */
    PHASE_CLOSE,
    PHASE_ABORT,
};

struct session {
    struct proxy *proxy;
    enum phase phase;
    bool is_in_tunnel;
    uint16_t client_port;
    struct h1_end client;
    struct origins *origins; /* may be NULL outside a tunnel */
    struct stream *dialled;  /* for PHASE_TUNNEL */
    struct http_route route;
    struct http_exchange exchange;
};

static void pump(void *data);

static enum phase fail(struct session *session, const struct failure *failure)
{
    http_answer_failure(&session->client.end, failure);
    return PHASE_CLOSE;
}

static enum phase await_request(struct session *session)
{
    http_parser_restart(session->client.parser, EXPECT_REQUEST);
    stream_set_deadline(session->client.stream, HANDSHAKE_SECONDS);
    return PHASE_HEAD;
}

static void on_dialled(void *data, struct stream *origin, const struct failure *failure)
{
    struct session *session = data;
    struct failure refusal;

    if (!origin) {
        session->phase = fail(session, failure);
    } else if (!tunnel_admits(session->proxy, &session->route.site.target, &refusal)) {
        stream_free(origin);
        session->phase = fail(session, &refusal);
    } else {
        buffer_printf(&session->client.stream->output,
                      "HTTP/1.1 200 Connection established\r\n\r\n");
        session->dialled = origin;
        session->phase = PHASE_TUNNEL;
    }
    pump(session);
}

/* Outside a tunnel, each request may name another host. */
static void follow_route(struct session *session)
{
    const struct http_route *route = &session->route;
    const struct http_site *last = session->origins ? origins_site(session->origins) : NULL;

    if (last && !route->is_connect && last->is_secure == route->site.is_secure &&
        host_target_equal(&last->target, &route->site.target))
        return;
    origins_free(session->origins);
    session->origins = NULL;
    if (!route->is_connect) {
        session->origins = origins_new(session->proxy, &route->site, ORIGINS_FOR_URLS, NULL);
        origins_adopt(session->origins, pump, session);
    }
}

static enum phase route_request(struct session *session, struct http_end *client)
{
    const struct http_site *tunnel = session->is_in_tunnel ? origins_site(session->origins) : NULL;
    struct http_route *route = &session->route;
    struct proxy *proxy = session->proxy;
    struct failure failure;

    stream_set_deadline(session->client.stream, 0);
    if (!http_route_find(route, proxy, client->message, tunnel, &failure))
        return fail(session, &failure);
    route->site.target.client_port = session->client_port;
    if (!tunnel)
        follow_route(session);
    if (!route->is_connect)
        return http_exchange_begin(&session->exchange, proxy, client, route, session->origins,
                                   &failure)
                   ? PHASE_EXCHANGE
                   : fail(session, &failure);
    if (!tunnel_admits(proxy, &route->site.target, &failure))
        return fail(session, &failure);
    dial_start(proxy, &route->site.target, on_dialled, session);
    return PHASE_DIALLING;
}

static enum phase read_head(struct session *session)
{
    struct stream *stream = session->client.stream;
    struct failure failure;

    if (stream->sealed)
        return PHASE_CLOSE;
    enum parse_result result = http_parser_read_head(session->client.parser, &stream->input);
    if (result == PARSE_NEEDS_MORE)
        return stream->ended || stream->timed_out ? PHASE_CLOSE : PHASE_HEAD;
    struct http_end *client = h1_serve_client(&session->client);
    if (result == PARSE_COMPLETE)
        return route_request(session, client);
    failure_set(&failure, result == PARSE_OVERSIZED ? FAILURE_OVERSIZED : FAILURE_MALFORMED,
                "bad request: %s", http_parser_problem(session->client.parser));
    return fail(session, &failure);
}

static enum phase run_exchange(struct session *session)
{
    struct failure failure;

    switch (http_exchange_advance(&session->exchange, &failure)) {
    case EXCHANGE_RUNNING:
        return PHASE_EXCHANGE;
    case EXCHANGE_FAILED:
        return fail(session, &failure);
    case EXCHANGE_STALE: /* as the origin did: clients know what that means on a kept connection */
        return PHASE_CLOSE;
    case EXCHANGE_BROKEN:
        return PHASE_ABORT;
    case EXCHANGE_DONE:
        break;
    }
    http_exchange_end(&session->exchange);
    session->client.end.calls->release(&session->client.end);
    return session->client.keep ? await_request(session) : PHASE_CLOSE;
}

static void end_session(struct session *session)
{
    struct stream *client = session->client.stream;

    http_exchange_end(&session->exchange);
    origins_free(session->origins);
    if (session->phase == PHASE_TUNNEL)
        tunnel_start(session->proxy, client, session->dialled, &session->route.site.target);
    else if (session->phase == PHASE_ABORT)
        stream_abort(client);
    else
        stream_close(client);
    http_route_clear(&session->route);
    http_parser_free(session->client.parser);
    free(session);
}

static void pump(void *data)
{
    struct session *session = data;
    bool again = true;

    while (again) {
        enum phase before = session->phase;
        if (session->origins)
            origins_receive(session->origins);
        if (before == PHASE_HEAD)
            session->phase = read_head(session);
        else if (before == PHASE_EXCHANGE)
            session->phase = run_exchange(session);
        if (session->phase >= PHASE_TUNNEL) {
            end_session(session);
            return;
        }
        if (session->phase != before)
            continue;
        again = stream_sync(session->client.stream);
        again |= session->origins && origins_sync(session->origins);
    }
}

void http_session_serve_tunnel(struct proxy *proxy, struct stream *client, struct origins *origins)
{
    struct session *session = memory_new(sizeof(*session));

    session->proxy = proxy;
    session->client = (struct h1_end){.stream = client, .parser = http_parser_new(EXPECT_REQUEST)};
    session->client_port = stream_peer_port(client);
    session->origins = origins;
    session->is_in_tunnel = origins;
    if (origins)
        origins_adopt(origins, pump, session);
    stream_adopt(client, pump, session);
    session->phase = await_request(session);
    pump(session);
}

void http_session_serve(struct proxy *proxy, struct stream *client)
{
    http_session_serve_tunnel(proxy, client, NULL);
}
