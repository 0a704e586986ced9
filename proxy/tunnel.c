#include "proxy/tunnel.h"

#include "proxy/rewrite/rewrite.h"
#include "proxy/tls/tls.h"
#include "proxy/tunnel/intercept.h"
#include "proxy/tunnel/relay.h"

enum treatment {
    TREATMENT_RELAY,
    TREATMENT_INTERCEPT,
    TREATMENT_REFUSE,
};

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

static enum treatment choose(struct proxy *proxy, const struct host_target *target,
                             struct failure *failure)
{
    const struct policy_number *limit = &proxy->policy.tls.max_tunnels;
    char host[HOST_TARGET_TEXT_SIZE];

    if (rewrite_need_of(proxy, target) == REWRITE_NEEDLESS)
        return TREATMENT_RELAY;
    const char *cause = !proxy->tls ? "network.tlsTerminate is not set"
                        : is_excluded(proxy, target)
                            ? "network.tlsTerminate.excludeDomains lists it"
                            : NULL;
    if (cause)
        return rewrite_permits_tunnel(proxy, target, cause, failure) ? TREATMENT_RELAY
                                                                     : TREATMENT_REFUSE;
    if (*tls_connection_count(proxy->tls) < limit->value)
        return TREATMENT_INTERCEPT;
    failure_set(failure, FAILURE_BUSY,
                "cannot connect to %s now: %ld intercepted connections are open, which is "
                "network.tlsTerminate.maxTunnels (%s)",
                host_target_format(host, target, 0), limit->value, limit->origin.source);
    notices_send(&proxy->notices, failure->text);
    return TREATMENT_REFUSE;
}

bool tunnel_admits(struct proxy *proxy, const struct host_target *target, struct failure *failure)
{
    /* The dial refuses a host that is not allowed, and says why. */
    return host_rules_judge(&proxy->rules, target).outcome != HOST_ALLOWED ||
           choose(proxy, target, failure) != TREATMENT_REFUSE;
}

void tunnel_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                  const struct host_target *target)
{
    struct failure failure;

    switch (choose(proxy, target, &failure)) {
    case TREATMENT_RELAY:
        relay_start(proxy, client, origin, target);
        break;
    case TREATMENT_INTERCEPT:
        intercept_start(proxy, client, origin, target);
        break;
    case TREATMENT_REFUSE:
        stream_free(origin);
        stream_abort(client);
        break;
    }
}
