/* Addresses that lead to this machine or its platform, where no allowed name should lead. */
#pragma once

#include "lib/policy/address.h"

/* What the address is, as in "a loopback address", or NULL for an ordinary one. */
const char *address_reserved_as(const struct in6_addr *address, const address_list *own);
