#include "backends/net/loopback.h"

#include <errno.h>

union loopback loopback_address(int family, uint16_t port)
{
    union loopback address = {.v6 = {.sin6_family = AF_INET6,
                                     .sin6_port = htons(port),
                                     .sin6_addr = IN6ADDR_LOOPBACK_INIT}};

    if (family == AF_INET)
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons(port),
                                          .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return address;
}

int loopback_socket(int family, int type)
{
    return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool loopback_lacks(int family)
{
    return family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL);
}
