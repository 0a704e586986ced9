/* Addresses that lead to this machine or its platform, where no allowed name should lead. */
#pragma once

#include "lib/host/address.h"

/* What the address is, as in "a loopback address", or NULL for an ordinary one. */
const char *address_reserved_as(const struct in6_addr *address, const address_list *own);

/* The ranges of local networks, as host patterns, up to a NULL. They are not reserved. */
extern const char *const address_private_ranges[];

bool address_is_private(const struct in6_addr *address);
