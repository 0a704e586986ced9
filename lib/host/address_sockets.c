#include "lib/host/address_sockets.h"

#include <ifaddrs.h>
#include <string.h>

bool socket_address_read(const struct sockaddr *from, struct in6_addr *address, uint16_t *port)
{
    union {
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } copy;

    if (!from || (from->sa_family != AF_INET && from->sa_family != AF_INET6))
        return false;
    bool ipv4 = from->sa_family == AF_INET;
    memcpy(&copy, from, ipv4 ? sizeof(copy.ipv4) : sizeof(copy.ipv6));
    *address = ipv4 ? address_from_ipv4(&copy.ipv4.sin_addr) : copy.ipv6.sin6_addr;
    if (port)
        *port = ntohs(ipv4 ? copy.ipv4.sin_port : copy.ipv6.sin6_port);
    return true;
}

bool socket_address_list_own(address_list *own, struct arena *arena)
{
    struct ifaddrs *interfaces;
    struct in6_addr address;

    if (getifaddrs(&interfaces) != 0)
        return false;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
        if (socket_address_read(each->ifa_addr, &address, NULL))
            VEC_PUSH(arena, own, address);
    freeifaddrs(interfaces);
    return true;
}
