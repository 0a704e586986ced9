/* Addresses as the system reports them. */
#pragma once

#include "lib/host/address.h"

#include <sys/socket.h>

/* False for NULL and for families other than IP. `port` may be NULL. */
bool socket_address_read(const struct sockaddr *from, struct in6_addr *address, uint16_t *port);

/* Adds the addresses that this machine's interfaces have now. Returns false with errno. */
bool socket_address_list_own(address_list *own, struct arena *arena);
