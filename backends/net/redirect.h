/* Leads TCP for any address but loopback to one port of loopback, and drops all else for them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Acts on the caller's network namespace. Fails where the kernel has no NAT by nftables. */
bool redirect_install(uint16_t port);
