#include "proxy/local_port.h"

#include "proxy/dial.h"
#include "proxy/memory.h"
#include "proxy/tunnel.h"

#include <stdlib.h>

struct local_call {
    struct proxy *proxy;
    struct stream *client;
    struct host_target target;
};

static void on_dialled(void *data, struct stream *origin, const struct failure *failure)
{
    struct local_call *call = data;

    (void)failure;
    if (origin)
        tunnel_start(call->proxy, call->client, origin, &call->target);
    else
        stream_abort(call->client);
    free(call);
}

void local_port_serve(struct proxy *proxy, struct stream *client, const struct host_target *called)
{
    struct local_call *call = memory_new(sizeof(*call));
    struct in6_addr host =
        address_localhost(address_is_ipv4(&called->address) ? AF_INET : AF_INET6);

    call->proxy = proxy;
    call->client = client;
    host_target_from_address(&call->target, &host, called->port);
    dial_start(proxy, &call->target, on_dialled, call);
}
