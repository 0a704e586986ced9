/* Whether policy lets a tunnel be opened up. */
#pragma once

#include "proxy/proxy.h"

/* Why the target's TLS must be left as it is, or NULL. */
const char *intercept_obstacle(const struct proxy *proxy, const struct host_target *target);
