/* Between the addresses that rules speak of and the ones that sockets take. */
#pragma once

#include "lib/host/address_sockets.h"

#include <sys/socket.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* Returns the size to pass with it. */
socklen_t socket_address_make(union socket_address *made, const struct in6_addr *address,
                              uint16_t port);
