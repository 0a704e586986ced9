#include "lib/host/host_pattern.h"
#include "lib/plan/parts.h"

#include <bsd/stdlib.h>

static bool is_proxys(uint16_t port)
{
    return port == PLAN_HTTP_PORT || port == PLAN_SOCKS_PORT || port == PLAN_DIRECT_PORT;
}

static bool is_among(uint16_t port, const uint16_t *ports, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ports[i] == port)
            return true;
    return false;
}

/* The proxy's own would lend every user of the host this sandbox's hosts and secrets. */
static void publish(struct builder *builder, const struct policy_text *entry)
{
    struct plan *plan = builder->plan;
    uint16_t port = (uint16_t)strtonum(entry->text, 1, UINT16_MAX, NULL);

    if (is_proxys(port))
        builder_notice(builder, "port %u (%s) is not published: the proxy has that port inside",
                       port, entry->origin.source);
    else if (!is_among(port, plan->published_ports.items, plan->published_ports.count))
        VEC_PUSH(builder->arena, &plan->published_ports, port);
}

/* A published port is left free for the server inside. */
static void bring_in(struct builder *builder, const struct policy_text *entry)
{
    struct plan *plan = builder->plan;
    struct host_pattern pattern;

    if (!host_pattern_parse(&pattern, builder->arena, entry->text, builder->err)) {
        builder->failed = true;
        return;
    }
    uint16_t port = host_pattern_local_port(&pattern);
    if (is_proxys(port))
        builder_notice(builder,
                       "%s (%s) can be reached only through the proxy, which has that port inside",
                       entry->text, entry->origin.source);
    else if (port && !is_among(port, plan->local_ports.items, plan->local_ports.count) &&
             !is_among(port, plan->published_ports.items, plan->published_ports.count))
        VEC_PUSH(builder->arena, &plan->local_ports, port);
}

void network_plan_ports(struct builder *builder)
{
    builder->plan->host_sockets = builder->policy->allow_all_unix_sockets.on;
    VEC_EACH (entry, &builder->policy->published_ports)
        publish(builder, entry);
    VEC_EACH (entry, &builder->policy->allowed_domains)
        bring_in(builder, entry);
}
