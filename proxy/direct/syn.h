/* The packet that opens a TCP connection, over IPv4 or IPv6, and the two answers to it. */
#pragma once

#include "proxy/net/socket_address.h"

#include <stddef.h>

enum {
    SYN_LIMIT = 120 /* the longest headers of IPv4 and TCP */
};

/* Without any data that came with it, which the client then sends again. */
struct syn {
    uint8_t bytes[SYN_LIMIT];
    size_t length;
    size_t tcp; /* where that header starts */
    bool is_ipv4;
};

/* False for any other packet. */
bool syn_read(struct syn *syn, const uint8_t *packet, size_t length);

void syn_destination(const struct syn *syn, struct in6_addr *address, uint16_t *port);
uint16_t syn_source_port(const struct syn *syn);

/* Whether one repeats the other. */
bool syn_is_same(const struct syn *one, const struct syn *other);

/* By a raw socket of its family: sends it again with this TTL, or the reset that refuses it. */
void syn_release(const struct syn *syn, int raw_socket, uint8_t ttl);
void syn_refuse(const struct syn *syn, int raw_socket);
