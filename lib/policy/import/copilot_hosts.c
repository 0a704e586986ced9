/* In Copilot no list of hosts means every host, and each source can only narrow the others. */
#include "lib/policy/import/copilot.h"

#include "lib/host/host_pattern.h"

#include <string.h>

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

static struct copilot_host offer(const struct layer *layer, struct origin origin, const char *text)
{
    origin.dialect = DIALECT_COPILOT;
    return (struct copilot_host){
        {.key = key_find(NETWORK "allowedDomains"), .origin = origin, .text = text}, layer};
}

static copilot_host_list hosts_of(policy_remarks *remarks, struct arena *arena,
                                  const layer_list *layers, const struct layer *layer)
{
    const struct setting *outbound = layer_find(layer, COPILOT_NETWORK "allowOutbound");
    const struct key *key = key_find(ALLOWED_HOSTS);
    copilot_host_list hosts = {0};

    if (layer->only_credentials)
        return hosts;
    VEC_EACH (setting, &layer->settings)
        if (setting->key == key && !setting->heading)
            VEC_PUSH(arena, &hosts, offer(layer, setting->origin, setting->text));
    if (hosts.count || !outbound || !outbound->number)
        return hosts;
    const struct setting *listing = listing_in_scope(layers, layer->scope);
    if (listing)
        VEC_PUSH(arena, remarks,
                 (struct policy_remark){.origin = outbound->origin,
                                        .key = key_label(outbound->key),
                                        .text = arena_printf(arena, "opens no host: %s lists them",
                                                             listing->origin.source)});
    else
        VEC_PUSH(arena, &hosts, offer(layer, outbound->origin, "*"));
    return hosts;
}

/* A rule for an address or for localhost opens reserved addresses, which "*" does not. */
static bool opens_more(struct arena *arena, const char *wide, const char *narrow)
{
    struct host_pattern pattern;
    struct error err;

    if (!host_pattern_parse(&pattern, arena, wide, &err) || pattern.kind != PATTERN_ANY ||
        !host_pattern_parse(&pattern, arena, narrow, &err) || pattern.kind == PATTERN_ANY)
        return false;
    if (pattern.kind == PATTERN_ADDRESSES)
        return true;
    const char *dot = strrchr(pattern.name, '.');
    return !strcmp(dot ? dot + 1 : pattern.name, "localhost");
}

/* What is part of what the higher source allowed stands on that one's authority. */
static copilot_host_list intersect(policy_remarks *remarks, struct arena *arena,
                                   const copilot_host_list *higher, const copilot_host_list *lower)
{
    copilot_host_list both = {0};

    VEC_EACH (low, lower) {
        const char *text = low->setting.text;
        size_t before = both.count;
        VEC_EACH (high, higher) {
            struct arena scratch = {0};
            if (host_text_covers(&scratch, high->setting.text, text))
                VEC_PUSH(arena, &both,
                         opens_more(&scratch, high->setting.text, text)
                             ? *low
                             : offer(high->layer, high->setting.origin, text));
            else if (host_text_covers(&scratch, text, high->setting.text))
                VEC_PUSH(arena, &both, *high);
            arena_free(&scratch);
        }
        if (both.count == before)
            VEC_PUSH(arena, remarks,
                     (struct policy_remark){
                         .origin = low->setting.origin,
                         .key = key_label(key_find(ALLOWED_HOSTS)),
                         .value = arena_printf(arena, "\"%s\"", text),
                         .text = "is ignored: another source's allowedHosts leaves it out"});
    }
    return both;
}

copilot_host_list copilot_hosts(policy_remarks *remarks, struct arena *arena,
                                const layer_list *layers)
{
    copilot_host_list left = {0};
    bool first = true;

    VEC_EACH (layer, layers) {
        copilot_host_list own = hosts_of(remarks, arena, layers, layer);
        if (!own.count)
            continue;
        left = first ? own : intersect(remarks, arena, &left, &own);
        first = false;
    }
    return left;
}
