#include "proxy/direct/direct.h"

#include "proxy/direct/held_calls.h"
#include "proxy/net/connection_table.h"
#include "proxy/net/socket_address.h"
#include "proxy/tunnel.h"

#include <linux/netfilter_ipv4.h>

/* IPv6 has the same number for the option. */
static bool find_meant(struct host_target *meant, int fd, bool is_ipv4)
{
    union socket_address original = {0};
    socklen_t size = sizeof(original);
    struct in6_addr address;
    uint16_t port;

    if (getsockopt(fd, is_ipv4 ? SOL_IP : SOL_IPV6, SO_ORIGINAL_DST, &original, &size) != 0 ||
        !socket_address_read(&original.any, &address, &port) || port == 0)
        return false;
    host_target_from_address(meant, &address, port);
    return true;
}

void direct_serve(struct proxy *proxy, struct stream *client, int fd,
                  const struct host_target *bound)
{
    struct host_target meant;

    if (!find_meant(&meant, fd, address_is_ipv4(&bound->address))) {
        stream_abort(client);
        return;
    }
    struct stream *origin = held_calls_take(proxy, &meant);
    fake_addresses_restore(&proxy->fake_addresses, &meant);
    connection_table_name_ftp_server(proxy, &meant);
    tunnel_serve(proxy, client, origin, &meant);
}

void direct_serve_local(struct proxy *proxy, struct stream *client, const struct host_target *bound)
{
    struct in6_addr host = address_localhost(address_is_ipv4(&bound->address) ? AF_INET : AF_INET6);
    struct host_target meant;

    host_target_from_address(&meant, &host, bound->port);
    tunnel_serve(proxy, client, NULL, &meant);
}
