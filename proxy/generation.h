/*
 * The memory of one state of the policy and the secrets. A change makes a new generation, and the
 * old one lasts until the exchanges that began in it have ended.
 */
#pragma once

#include "proxy/proxy.h"

struct generation {
    struct arena arena;
    size_t users;
    unsigned long number;
};

/* Makes it the proxy's. The caller is to release the one before, which this returns. */
struct generation *generation_begin(struct proxy *proxy);

/* Where to put what follows from the current policy and secrets. */
struct arena *generation_arena(struct proxy *proxy) __attribute__((returns_nonnull));

/* Both take NULL, which a proxy has before its first policy. */
struct generation *generation_hold(struct generation *generation);
void generation_release(struct generation *generation);
