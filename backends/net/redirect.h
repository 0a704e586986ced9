/* Leads TCP for any address but loopback to one port of loopback, and drops all else for them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Acts on the caller's network namespace. Fails where the kernel has no NAT by nftables. */
bool redirect_install(uint16_t port);

/*
 * After that: has the first packet of each such connection dropped and logged to the socket that is
 * returned, unless its TTL is HELD_RELEASE_TTL. Returns -1, with nothing changed, where the kernel
 * cannot log packets. proxy/direct/held_calls.h has the reason.
 */
int redirect_hold(bool with_ipv6);
