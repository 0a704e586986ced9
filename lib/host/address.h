/* IP addresses. One type holds both families: IPv4 is kept in its mapped form, ::ffff:a.b.c.d. */
#pragma once

#include "lib/base/arena.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    ADDRESS_BITS = 128,
    ADDRESS_IPV4_OFFSET = 96, /* the bits in front of a mapped IPv4 address */
};

typedef VEC(struct in6_addr) address_list;

/* Takes only the standard forms: four decimal numbers, or IPv6 without brackets or zone. */
bool address_parse(struct in6_addr *address, const char *text);
void address_format(char text[static INET6_ADDRSTRLEN], const struct in6_addr *address);

struct in6_addr address_from_ipv4(const void *four_bytes);
bool address_is_ipv4(const struct in6_addr *address);
bool address_equal(const struct in6_addr *one, const struct in6_addr *other);

/* 127.0.0.1 for AF_INET, ::1 for AF_INET6: the two addresses that "localhost" stands for. */
struct in6_addr address_localhost(int family);
bool address_is_localhost(const struct in6_addr *address);

/* Whether the first `bits` agree. An IPv6 range holds no IPv4 address, however wide it is. */
bool address_within(const struct in6_addr *address, const struct in6_addr *range, unsigned bits);

/* Finds the IPv4 address that a gateway would deliver to, as with NAT64 and 6to4. */
bool address_embedded(struct in6_addr *inner, const struct in6_addr *address);
