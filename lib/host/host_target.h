/* A requested host in its one canonical form, which rules judge and the dialler acts on. */
#pragma once

#include "lib/host/address.h"

#include <stddef.h>

enum {
    HOST_NAME_LIMIT = 253,
    HOST_TARGET_TEXT_SIZE = HOST_NAME_LIMIT + sizeof(":65535"),
};

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

struct host_target {
    char name[HOST_NAME_LIMIT + 1]; /* lower case with no final dot, or the address as text */
    bool is_address;
    struct in6_addr address;
    uint16_t port;
    uint16_t client_port; /* in the proxy, of who asks for it */
};

/*
 * Reads a name, IPv4 in any form that inet_aton knows, or IPv6 with or without brackets.
 * `host` may hold any bytes. Returns false for what is none of these, and for port 0.
 */
bool host_target_parse(struct host_target *target, const char *host, size_t length, uint16_t port);

/* The same for "HOST:PORT", where IPv6 needs brackets. With no default (0) the port is required. */
bool host_target_parse_authority(struct host_target *target, const char *text, size_t length,
                                 uint16_t default_port);

void host_target_from_address(struct host_target *target, const struct in6_addr *address,
                              uint16_t port);

/* Writes "HOST:PORT", or only the host if the port is `default_port`. Returns `text`. */
const char *host_target_format(char text[static HOST_TARGET_TEXT_SIZE],
                               const struct host_target *target, uint16_t default_port);

bool host_target_equal(const struct host_target *one, const struct host_target *other);

/* Whether it is localhost, 127.0.0.1 or ::1, which count as one host. */
bool host_target_is_localhost(const struct host_target *target);

/* Whether it is a name strictly below `domain`. */
bool host_target_is_below(const struct host_target *target, const char *domain);

/*
 * The addresses to try, in order, for a target that needs no lookup: an address, localhost, or a
 * name below localhost. Returns how many there are, and 0 for every other name.
 */
size_t host_target_addresses(struct in6_addr addresses[static 2], const struct host_target *target);

/* Reads a decimal number up to `limit`, with no sign and no leading zero. Returns -1 if it isn't.
 */
int host_parse_number(const char *text, size_t length, int limit);
