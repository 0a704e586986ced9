/* In Copilot no list of hosts means every host, and each source can only narrow the others. */
#include "lib/policy/copilot.h"

#include "lib/policy/host_pattern.h"

#define ALLOWED_HOSTS COPILOT_NETWORK "allowedHosts"

/* Whoever lists hosts in one file does not mean another file of theirs to open all. */
static const struct setting *listing_in_scope(const layer_list *layers, enum scope scope)
{
    const struct key *key = key_find(NETWORK "allowedDomains");

    VEC_EACH (layer, layers)
        VEC_EACH (setting, &layer->settings)
            if (layer->scope == scope && setting->key == key && !setting->heading &&
                setting->origin.dialect != DIALECT_COPILOT)
                return setting;
    return NULL;
}

static policy_list hosts_of(struct layer *result, struct arena *arena, const layer_list *layers,
                            const struct layer *layer)
{
    const struct setting *outbound = layer_find(layer, COPILOT_NETWORK "allowOutbound");
    const struct key *key = key_find(ALLOWED_HOSTS);
    policy_list hosts = {0};

    if (layer->only_credentials)
        return hosts;
    VEC_EACH (setting, &layer->settings)
        if (setting->key == key && !setting->heading)
            VEC_PUSH(arena, &hosts, (struct policy_text){setting->text, setting->origin});
    if (hosts.count || !outbound || !outbound->number)
        return hosts;
    const struct setting *listing = listing_in_scope(layers, layer->scope);
    if (listing)
        VEC_PUSH(arena, &result->remarks,
                 (struct policy_remark){.origin = outbound->origin,
                                        .key = key_label(outbound->key),
                                        .text = arena_printf(arena, "opens no host: %s lists them",
                                                             listing->origin.source)});
    else
        VEC_PUSH(arena, &hosts, (struct policy_text){"*", outbound->origin});
    return hosts;
}

/* What is left keeps the higher origin: it is part of what that one allowed. */
static policy_list intersect(struct layer *result, struct arena *arena, const policy_list *higher,
                             const policy_list *lower)
{
    policy_list both = {0};

    VEC_EACH (low, lower) {
        size_t before = both.count;
        VEC_EACH (high, higher) {
            struct arena scratch = {0};
            if (host_text_covers(&scratch, high->text, low->text))
                VEC_PUSH(arena, &both, (struct policy_text){low->text, high->origin});
            else if (host_text_covers(&scratch, low->text, high->text))
                VEC_PUSH(arena, &both, *high);
            arena_free(&scratch);
        }
        if (both.count == before)
            VEC_PUSH(arena, &result->remarks,
                     (struct policy_remark){
                         .origin = low->origin,
                         .key = key_label(key_find(ALLOWED_HOSTS)),
                         .value = arena_printf(arena, "\"%s\"", low->text),
                         .text = "is ignored: another source's allowedHosts leaves it out"});
    }
    return both;
}

const struct layer *copilot_hosts(struct layer *hosts, struct arena *arena,
                                  const layer_list *layers)
{
    const struct key *key = key_find(NETWORK "allowedDomains");
    const struct layer *first = NULL;
    policy_list left = {0};

    VEC_EACH (layer, layers) {
        policy_list own = hosts_of(hosts, arena, layers, layer);
        if (!own.count)
            continue;
        left = first ? intersect(hosts, arena, &left, &own) : own;
        first = first ? first : layer;
    }
    VEC_EACH (host, &left) {
        host->origin.dialect = DIALECT_COPILOT;
        VEC_PUSH(arena, &hosts->settings,
                 (struct setting){.key = key, .origin = host->origin, .text = host->text});
    }
    return first;
}
