#include "proxy/upstream/own.h"

#include "proxy/memory.h"
#include "proxy/net/connect.h"
#include "proxy/tunnel/relay.h"

#include <stdlib.h>

struct own_call {
    struct proxy *proxy;
    struct stream *client;
    struct host_target peer;
    struct arena arena;
    const char *rule;
};

static void on_connected(void *data, struct stream *stream, const struct failure *failure)
{
    struct own_call *call = data;

    if (stream) {
        relay_start(call->proxy, call->client, stream, &call->peer);
    } else {
        notices_send(&call->proxy->notices,
                     arena_printf(&call->arena, "%s; start the proxy that %s names", failure->text,
                                  call->rule));
        stream_abort(call->client);
    }
    arena_free(&call->arena);
    free(call);
}

bool own_proxy_serve(struct proxy *proxy, enum own_kind kind, struct stream *client)
{
    const struct policy *policy = &proxy->policy;
    const struct policy_number *port =
        kind == OWN_HTTP ? &policy->http_proxy_port : &policy->socks_proxy_port;
    struct in6_addr loopback = address_localhost(AF_INET);

    if (!port->value)
        return false;
    struct own_call *call = memory_new(sizeof(*call));
    call->proxy = proxy;
    call->client = client;
    call->rule = arena_printf(&call->arena, "network.%sProxyPort (%s)",
                              kind == OWN_HTTP ? "http" : "socks", port->origin.source);
    host_target_from_address(&call->peer, &loopback, (uint16_t)port->value);
    if (policy->requests.count || policy->git_pushes.count || proxy->secrets.count)
        notices_send(&proxy->notices,
                     arena_printf(&call->arena,
                                  "%s hands this connection to another proxy, so %s does not apply "
                                  "to it and placeholders stay as they are",
                                  call->rule,
                                  policy->git_pushes.count ? "git.push" : "network.requests"));
    call->peer.client_port = stream_peer_port(client);
    audit_connection(&proxy->audit, &call->peer, true, call->rule);
    connect_start(proxy, &call->peer, NULL, on_connected, call);
    return true;
}
