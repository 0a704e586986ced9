/* Clients that do not know of the proxy, and so never ask for a tunnel. */
#include "proxy/http/session.h"
#include "proxy/memory.h"
#include "proxy/net/dial.h"
#include "proxy/tunnel.h"
#include "proxy/tunnel/sniff.h"

#include <stdlib.h>

enum {
    /* On port 80 the dial waits for a request, since a parent proxy may take no CONNECT there. */
    REQUEST_MILLISECONDS = 500
};

struct call {
    struct proxy *proxy;
    struct http_site site;
    struct stream *client;
    struct stream *origin; /* once it is dialled */
};

/* A part of a request line is not waited on: it may be all that another protocol has to say. */
static bool speaks_http(const struct call *call)
{
    const struct buffer *input = &call->client->input;

    return input->length && sniff_plain(input->bytes, input->length) == PLAIN_HTTP_1;
}

static void hand_over(struct call *call)
{
    enum origins_kind kind = call->origin ? ORIGINS_FOR_HTTP_1 : ORIGINS_FOR_URLS;

    if (speaks_http(call))
        http_session_serve_tunnel(call->proxy, call->client,
                                  origins_new(call->proxy, &call->site, kind, call->origin));
    else
        tunnel_start(call->proxy, call->client, call->origin, &call->site.target);
    free(call);
}

static bool has_spoken(const struct stream *stream)
{
    return stream->input.length || stream->ended;
}

static void await_either(void *data)
{
    struct call *call = data;

    if (call->site.target.is_address || has_spoken(call->client) || has_spoken(call->origin)) {
        hand_over(call);
        return;
    }
    stream_sync(call->client);
    stream_sync(call->origin);
}

/* A refusal has been told already. Inside, a closed port of localhost is usual, as is polling it.
 */
void tunnel_report_failure(struct proxy *proxy, const struct host_target *target,
                           const struct failure *failure)
{
    if (failure->kind == FAILURE_LOOKUP ||
        (failure->kind == FAILURE_CONNECT && !host_target_is_localhost(target)))
        failure_tell(failure, proxy, target);
}

static void on_dialled(void *data, struct stream *origin, const struct failure *failure)
{
    struct call *call = data;

    if (!origin) {
        tunnel_report_failure(call->proxy, &call->site.target, failure);
        stream_abort(call->client);
        free(call);
        return;
    }
    call->origin = origin;
    stream_adopt(call->client, await_either, call);
    stream_adopt(origin, await_either, call);
    await_either(call);
}

static void await_dial(void *data)
{
    stream_sync(((struct call *)data)->client);
}

static void dial(struct call *call)
{
    struct failure failure;

    stream_adopt(call->client, await_dial, call);
    if (tunnel_admits(call->proxy, &call->site.target, &failure))
        dial_start(call->proxy, &call->site.target, on_dialled, call);
    else
        on_dialled(call, NULL, &failure);
}

static void await_request(void *data)
{
    struct call *call = data;

    if (speaks_http(call))
        hand_over(call);
    else if (has_spoken(call->client) || call->client->timed_out)
        dial(call);
    else
        stream_sync(call->client);
}

void tunnel_serve(struct proxy *proxy, struct stream *client, struct stream *origin,
                  const struct host_target *target)
{
    struct call *call = memory_new(sizeof(*call));

    *call = (struct call){.proxy = proxy, .site.target = *target, .client = client};
    call->site.target.client_port = stream_peer_port(client);
    if (origin) {
        on_dialled(call, origin, NULL);
        return;
    }
    if (target->is_address || target->port != HTTP_PORT) {
        dial(call);
        return;
    }
    stream_adopt(client, await_request, call);
    stream_set_deadline_ms(client, REQUEST_MILLISECONDS);
    await_request(call);
}
