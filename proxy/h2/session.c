#include "proxy/h2/session.h"

#include "proxy/h2/stream.h"
#include "proxy/http/answer.h"
#include "proxy/http/exchange.h"
#include "proxy/memory.h"

#include <stdlib.h>
#include <sys/queue.h>

struct request {
    TAILQ_ENTRY(request) siblings;
    struct http_end *client;
    struct http_route route;
    struct http_exchange exchange;
};

struct session {
    struct proxy *proxy;
    struct stream *client;
    struct h2_connection *connection;
    struct origins *origins;
    TAILQ_HEAD(, request) requests;
    bool is_idle;
};

/* `failure` is NULL if there is none to tell. */
static void end_request(struct session *session, struct request *request,
                        const struct failure *failure)
{
    if (failure)
        http_answer_failure(request->client, failure);
    http_exchange_end(&request->exchange);
    http_route_clear(&request->route);
    request->client->calls->release(request->client);
    TAILQ_REMOVE(&session->requests, request, siblings);
    free(request);
}

static void begin_request(struct session *session, struct http_end *client)
{
    struct request *request = memory_new(sizeof(*request));
    struct failure failure;

    request->client = client;
    TAILQ_INSERT_TAIL(&session->requests, request, siblings);
    session->is_idle = false;
    if (client->problem)
        failure_set(&failure, FAILURE_OVERSIZED, "bad request: %s", client->problem);
    else if (http_route_find(&request->route, session->proxy, client->message,
                             origins_site(session->origins), &failure) &&
             http_exchange_begin(&request->exchange, session->proxy, client, &request->route,
                                 session->origins, &failure))
        return;
    end_request(session, request, &failure);
}

/* Returns true if one has ended, whose connection another may be waiting for. */
static bool advance_requests(struct session *session)
{
    struct failure failure;
    bool any_ended = false;

    for (struct request *each = TAILQ_FIRST(&session->requests), *next; each; each = next) {
        enum exchange_state state = http_exchange_advance(&each->exchange, &failure);
        next = TAILQ_NEXT(each, siblings);
        if (state == EXCHANGE_RUNNING)
            continue;
        end_request(session, each,
                    state == EXCHANGE_FAILED || state == EXCHANGE_STALE ? &failure : NULL);
        any_ended = true;
    }
    return any_ended;
}

static void end_session(struct session *session)
{
    for (struct request *each = TAILQ_FIRST(&session->requests), *next; each; each = next) {
        next = TAILQ_NEXT(each, siblings);
        end_request(session, each, NULL);
    }
    origins_free(session->origins);
    h2_connection_free(session->connection);
    stream_close(session->client);
    free(session);
}

static void watch_idleness(struct session *session)
{
    if (!h2_connection_is_idle(session->connection)) {
        session->is_idle = false;
        stream_set_deadline(session->client, 0);
    } else if (!session->is_idle) {
        session->is_idle = true;
        stream_set_deadline(session->client, HANDSHAKE_SECONDS);
    }
}

static void pump(void *data)
{
    struct session *session = data;
    struct http_end *client;
    bool again = true;

    while (again) {
        h2_connection_receive(session->connection);
        if (h2_connection_is_over(session->connection) || session->client->sealed ||
            session->client->timed_out) {
            end_session(session);
            return;
        }
        origins_receive(session->origins);
        while ((client = h2_serve_client(session->connection)))
            begin_request(session, client);
        again = advance_requests(session);
        again |= h2_connection_sync(session->connection);
        again |= origins_sync(session->origins);
    }
    watch_idleness(session);
}

void h2_session_serve(struct proxy *proxy, struct stream *client, struct origins *origins)
{
    struct session *session = memory_new(sizeof(*session));

    session->proxy = proxy;
    session->client = client;
    session->origins = origins;
    session->connection = h2_connection_new(client, H2_TO_CLIENT);
    TAILQ_INIT(&session->requests);
    stream_adopt(client, pump, session);
    origins_adopt(origins, pump, session);
    pump(session);
}
