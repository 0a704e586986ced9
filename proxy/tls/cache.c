#include "proxy/tls/cache.h"

#include "proxy/memory.h"

#include <stdlib.h>

static void drop_last(struct host_cache *cache)
{
    struct cached_host *host = cache->hosts[--cache->count];

    X509_free(host->leaf);
    SSL_SESSION_free(host->session);
    free(host);
}

struct cached_host *host_cache_get(struct host_cache *cache, const struct host_target *target)
{
    size_t at = 0;

    while (at < cache->count && !host_target_equal(&cache->hosts[at]->target, target))
        at++;
    if (at == cache->count) {
        if (cache->count == HOST_CACHE_LIMIT)
            drop_last(cache);
        at = cache->count++;
        cache->hosts[at] = memory_new(sizeof(struct cached_host));
        cache->hosts[at]->target = *target;
    }
    struct cached_host *host = cache->hosts[at];
    for (; at > 0; at--)
        cache->hosts[at] = cache->hosts[at - 1];
    return cache->hosts[0] = host;
}

void host_cache_clear(struct host_cache *cache)
{
    while (cache->count)
        drop_last(cache);
}
