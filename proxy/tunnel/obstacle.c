#include "proxy/tunnel/obstacle.h"

static bool is_excluded(const struct proxy *proxy, const struct host_target *target)
{
    struct host_rules excluded = {0};
    struct arena arena = {0};
    struct error err;

    /* The policy's reader has checked each pattern. */
    VEC_EACH (entry, &proxy->policy.tls.exclude_domains)
        host_rules_add(&excluded.denied, &arena, entry->text, "", &err);
    bool found = host_rules_judge(&excluded, target).outcome == HOST_DENIED;
    arena_free(&arena);
    return found;
}

const char *intercept_obstacle(const struct proxy *proxy, const struct host_target *target)
{
    if (!proxy->tls)
        return "network.tlsTerminate is not set";
    return is_excluded(proxy, target) ? "network.tlsTerminate.excludeDomains lists it" : NULL;
}
