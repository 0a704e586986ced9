#include "proxy/net/socket_address.h"

socklen_t socket_address_make(union socket_address *made, const struct in6_addr *address,
                              uint16_t port)
{
    if (address_is_ipv4(address)) {
        made->ipv4 = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons(port),
                                          .sin_addr.s_addr = address->s6_addr32[3]};
        return sizeof(made->ipv4);
    }
    made->ipv6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = *address};
    return sizeof(made->ipv6);
}
