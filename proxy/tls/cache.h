/* What is worth keeping about a host from one connection to the next. */
#pragma once

#include "lib/host/host_target.h"

#include <openssl/ssl.h>
#include <time.h>

enum {
    HOST_CACHE_LIMIT = 128
};

struct cached_host {
    struct host_target target;
    X509 *leaf; /* ours, or NULL */
    time_t issued;
    SSL_SESSION *session; /* to resume with the origin, or NULL */
    bool is_h2_only;
};

/* Ready for use when zeroed. */
struct host_cache {
    struct cached_host *hosts[HOST_CACHE_LIMIT]; /* the last used comes first */
    size_t count;
};

/* Adds the host if it is new, in place of the least recently used. Valid until the next call. */
struct cached_host *host_cache_get(struct host_cache *cache, const struct host_target *target)
    __attribute__((returns_nonnull));

void host_cache_clear(struct host_cache *cache);
