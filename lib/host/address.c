#include "lib/host/address.h"

#include <arpa/inet.h>
#include <string.h>

enum {
    IPV4_START = ADDRESS_IPV4_OFFSET / 8
};

static const struct carrier {
    struct in6_addr range;
    unsigned bits;
    unsigned start; /* the byte at which the IPv4 address begins */
} carriers[] = {
    {{.s6_addr = {0x00, 0x64, 0xff, 0x9b}}, 96, 12},             /* NAT64, the well-known prefix */
    {{.s6_addr = {0x00, 0x64, 0xff, 0x9b, 0x00, 0x01}}, 48, 12}, /* NAT64, for local use */
    {{.s6_addr = {0x20, 0x02}}, 16, 2},                          /* 6to4 */
    {{.s6_addr = {0}}, 96, 12},                                  /* IPv4-compatible */
};

bool address_parse(struct in6_addr *address, const char *text)
{
    struct in_addr ipv4;

    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    *address = address_from_ipv4(&ipv4);
    return true;
}

void address_format(char text[static INET6_ADDRSTRLEN], const struct in6_addr *address)
{
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->s6_addr + IPV4_START, text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

struct in6_addr address_from_ipv4(const void *four_bytes)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(address.s6_addr + IPV4_START, four_bytes, 4);
    return address;
}

bool address_is_ipv4(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

bool address_equal(const struct in6_addr *one, const struct in6_addr *other)
{
    return IN6_ARE_ADDR_EQUAL(one, other);
}

struct in6_addr address_localhost(int family)
{
    return family == AF_INET ? address_from_ipv4((const uint8_t[]){127, 0, 0, 1})
                             : in6addr_loopback;
}

bool address_is_localhost(const struct in6_addr *address)
{
    struct in6_addr ipv4 = address_localhost(AF_INET);

    return address_equal(address, &ipv4) || IN6_IS_ADDR_LOOPBACK(address);
}

bool address_within(const struct in6_addr *address, const struct in6_addr *range, unsigned bits)
{
    unsigned whole = bits / 8;
    unsigned rest = bits % 8;

    if (address_is_ipv4(address) && bits < ADDRESS_IPV4_OFFSET)
        return false;
    if (memcmp(address->s6_addr, range->s6_addr, whole) != 0)
        return false;
    return rest == 0 || (address->s6_addr[whole] ^ range->s6_addr[whole]) >> (8 - rest) == 0;
}

bool address_embedded(struct in6_addr *inner, const struct in6_addr *address)
{
    if (IN6_IS_ADDR_UNSPECIFIED(address) || IN6_IS_ADDR_LOOPBACK(address))
        return false;
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        if (address_within(address, &carriers[i].range, carriers[i].bits)) {
            *inner = address_from_ipv4(address->s6_addr + carriers[i].start);
            return true;
        }
    }
    return false;
}
