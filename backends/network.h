/* The network namespace, which has loopback and nothing else. */
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

/* Moves the calling thread alone into a new one. *namespace is a descriptor for it, or -1. */
bool network_make(int *namespace, struct error *err);

bool network_enter(int namespace, struct error *err);

/* A non-blocking socket that listens on loopback; else -1 with errno. */
int network_listen(int family, uint16_t port);
