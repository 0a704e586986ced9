/* Between the addresses that rules speak of and the ones that sockets take. */
#pragma once

#include "lib/policy/address.h"

#include <sys/socket.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* Returns the size to pass with it. */
socklen_t socket_address_make(union socket_address *made, const struct in6_addr *address,
                              uint16_t port);

/* False for NULL and for families other than IP. `port` may be NULL. */
bool socket_address_read(const struct sockaddr *from, struct in6_addr *address, uint16_t *port);

/* Adds the addresses that this machine's interfaces have now. Returns false with errno. */
bool socket_address_list_own(address_list *own, struct arena *arena);
