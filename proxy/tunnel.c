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

static bool has_room(struct proxy *proxy, const struct host_target *target, struct failure *failure)
{
    const struct policy_number *limit = &proxy->policy.tls.max_tunnels;
    struct arena arena = {0};

    if (*tls_connection_count(proxy->tls) < limit->value)
        return true;
    failure_refuse_because(failure, proxy, target,
                           arena_printf(&arena,
                                        "%ld intercepted connections are open already, which is "
                                        "network.tlsTerminate.maxTunnels (%s)",
                                        limit->value, limit->origin.source));
    failure->kind = FAILURE_BUSY;
    arena_free(&arena);
    return false;
}

static enum treatment choose(struct proxy *proxy, const struct host_target *target,
                             struct failure *failure)
{
    /* A push may go to any host and port. */
    if (rewrite_need_of(proxy, target) == REWRITE_NEEDLESS && !proxy->policy.git_pushes.count)
        return TREATMENT_RELAY;
    const char *obstacle = intercept_obstacle(proxy, target);
    if (!obstacle)
        return has_room(proxy, target, failure) ? TREATMENT_INTERCEPT : TREATMENT_REFUSE;
    if (!rewrite_permits_tunnel(proxy, target, obstacle, failure))
        return TREATMENT_REFUSE;
    /* Without tlsTerminate a secret may still go into plain HTTP. */
    return proxy->tls ? TREATMENT_RELAY : TREATMENT_INTERCEPT;
}

bool tunnel_admits(struct proxy *proxy, const struct host_target *target, struct failure *failure)
{
    /* The dial refuses a host that is not allowed, and says why. */
    return (host_rules_judge(&proxy->rules, target).outcome != HOST_ALLOWED &&
            !approvals_is_due(proxy, target)) ||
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
