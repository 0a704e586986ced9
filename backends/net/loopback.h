/* The two addresses of localhost. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

union loopback {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

union loopback loopback_address(int family, uint16_t port);

/* A non-blocking socket; else -1 with errno. */
int loopback_socket(int family, int type);

/* Whether errno, from making or binding a socket of this family, says that there is no IPv6. */
bool loopback_lacks(int family);
