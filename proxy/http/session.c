#include "proxy/http/session.h"

#include "proxy/dial.h"
#include "proxy/http/exchange.h"
#include "proxy/http/writer.h"
#include "proxy/memory.h"
#include "proxy/tunnel.h"

#include <stdlib.h>

enum phase {
    PHASE_HEAD,
    PHASE_DIALLING,
    PHASE_EXCHANGE,
    PHASE_TUNNEL, /* the last three end the session */
    PHASE_CLOSE,
    PHASE_ABORT,
};

struct session {
    struct proxy *proxy;
    enum phase phase;
    struct stream *client;
    struct stream *origin; /* NULL, or connected to the target of `route` */
    struct http_parser *request;
    struct http_parser *response;
    struct http_route route;
    struct http_exchange exchange;
};

static void pump(void *data);

static enum phase fail(struct session *session, const struct failure *failure)
{
    http_write_failure(&session->client->output, http_parser_message(session->request), failure);
    return PHASE_CLOSE;
}

static void drop_origin(struct session *session)
{
    stream_free(session->origin);
    session->origin = NULL;
}

static enum phase await_request(struct session *session)
{
    http_parser_restart(session->request, EXPECT_REQUEST);
    http_parser_restart(session->response, EXPECT_RESPONSE);
    stream_set_deadline(session->client, HANDSHAKE_SECONDS);
    return PHASE_HEAD;
}

static enum phase begin_exchange(struct session *session, bool origin_was_used)
{
    session->exchange = (struct http_exchange){.client = session->client,
                                               .origin = session->origin,
                                               .request = session->request,
                                               .response = session->response,
                                               .route = &session->route,
                                               .origin_was_used = origin_was_used};
    http_exchange_begin(&session->exchange);
    return PHASE_EXCHANGE;
}

static void on_dialled(void *data, struct stream *origin, const struct failure *failure)
{
    struct session *session = data;

    session->origin = origin;
    if (!origin) {
        session->phase = fail(session, failure);
    } else if (session->route.is_connect) {
        buffer_printf(&session->client->output, "HTTP/1.1 200 Connection established\r\n\r\n");
        session->phase = PHASE_TUNNEL;
    } else {
        stream_adopt(origin, pump, session);
        session->phase = begin_exchange(session, false);
    }
    pump(session);
}

static enum phase route_request(struct session *session)
{
    struct proxy *proxy = session->proxy;
    struct host_target connected = session->route.target;
    const struct host_target *target = &session->route.target;
    struct failure failure;

    stream_set_deadline(session->client, 0);
    if (!http_route_find(&session->route, proxy, http_parser_message(session->request), &failure))
        return fail(session, &failure);
    if (session->origin && !session->route.is_connect && host_target_equal(target, &connected) &&
        host_rules_judge(&proxy->rules, target).outcome == HOST_ALLOWED)
        return begin_exchange(session, true);
    drop_origin(session);
    dial_start(proxy, target, on_dialled, session);
    return PHASE_DIALLING;
}

static enum phase read_head(struct session *session)
{
    struct stream *client = session->client;
    struct stream *origin = session->origin;
    struct failure failure;

    /* Whatever an idle origin says would be taken for the answer to the next request. */
    if (origin && (origin->ended || origin->sealed || origin->input.length))
        drop_origin(session);
    if (client->sealed)
        return PHASE_CLOSE;
    enum parse_result result = http_parser_read_head(session->request, &client->input);
    if (result == PARSE_COMPLETE)
        return route_request(session);
    if (result == PARSE_NEEDS_MORE)
        return client->ended || client->timed_out ? PHASE_CLOSE : PHASE_HEAD;
    failure_set(&failure, result == PARSE_OVERSIZED ? FAILURE_OVERSIZED : FAILURE_MALFORMED,
                "bad request: %s", http_parser_problem(session->request));
    return fail(session, &failure);
}

static enum phase run_exchange(struct session *session)
{
    struct failure failure;

    switch (http_exchange_advance(&session->exchange, &failure)) {
    case EXCHANGE_RUNNING:
        return PHASE_EXCHANGE;
    case EXCHANGE_UPGRADED:
        return PHASE_TUNNEL;
    case EXCHANGE_FAILED:
        return fail(session, &failure);
    case EXCHANGE_BROKEN:
        return PHASE_ABORT;
    case EXCHANGE_DONE:
        break;
    }
    if (!session->exchange.keep_origin) {
        /* An origin that answered early may still be reading the request. */
        if (session->origin->output.length)
            stream_close(session->origin);
        else
            stream_free(session->origin);
        session->origin = NULL;
    }
    return session->exchange.keep_client ? await_request(session) : PHASE_CLOSE;
}

static void end_session(struct session *session)
{
    if (session->phase == PHASE_TUNNEL) {
        tunnel_start(session->proxy, session->client, session->origin, &session->route.target);
    } else {
        stream_free(session->origin);
        if (session->phase == PHASE_ABORT)
            stream_abort(session->client);
        else
            stream_close(session->client);
    }
    http_parser_free(session->request);
    http_parser_free(session->response);
    free(session);
}

static void pump(void *data)
{
    struct session *session = data;
    bool again = true;

    while (again) {
        enum phase before = session->phase;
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
        again = stream_sync(session->client);
        again |= session->origin && stream_sync(session->origin);
    }
}

void http_session_serve(struct proxy *proxy, struct stream *client)
{
    struct session *session = memory_new(sizeof(*session));

    session->proxy = proxy;
    session->client = client;
    session->request = http_parser_new(EXPECT_REQUEST);
    session->response = http_parser_new(EXPECT_RESPONSE);
    stream_adopt(client, pump, session);
    session->phase = await_request(session);
    pump(session);
}
