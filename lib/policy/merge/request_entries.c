#include "lib/policy/merge/request_entries.h"

#include "lib/host/host_pattern.h"

#include <string.h>

void request_entries_add_exclusive(struct policy *policy, struct arena *arena,
                                   const struct policy_mask *mask, struct origin origin)
{
    if (!mask->exclusive)
        return;
    VEC_EACH (host, &mask->inject_hosts)
        VEC_PUSH(arena, &policy->requests,
                 (struct policy_requests){.origin = origin,
                                          .host = *host,
                                          .exclusive_to = mask->target,
                                          .key_headers = mask->headers});
}

bool request_entry_is_presets_list(const struct policy_requests *entry)
{
    return entry->origin.dialect == DIALECT_PRESET && entry->has_allow && !entry->deny.count;
}

/* Whether the entry says how much of this allowed host its preset opens. */
static bool limits(const struct policy_requests *entry, const struct policy_text *host)
{
    return request_entry_is_presets_list(entry) && !strcmp(entry->host, host->text) &&
           !strcmp(entry->origin.source, host->origin.source);
}

static bool is_partly_opened(const struct policy *policy, const struct policy_text *host)
{
    VEC_EACH (entry, &policy->requests)
        if (limits(entry, host))
            return true;
    return false;
}

bool request_entries_open_wholly(const struct policy *policy, struct arena *arena,
                                 const char *pattern)
{
    VEC_EACH (host, &policy->allowed_domains)
        if (host_text_covers(arena, host->text, pattern) && !is_partly_opened(policy, host))
            return true;
    return false;
}

static bool limits_any(const struct policy_requests *entry, const policy_list *hosts)
{
    VEC_EACH (host, hosts)
        if (limits(entry, host))
            return true;
    return false;
}

void request_entries_settle_presets(struct policy *policy, struct arena *arena)
{
    policy_list hosts = {0};
    policy_request_list entries = {0};

    VEC_EACH (host, &policy->allowed_domains)
        if (!is_partly_opened(policy, host) ||
            !request_entries_open_wholly(policy, arena, host->text))
            VEC_PUSH(arena, &hosts, *host);
    VEC_EACH (entry, &policy->requests)
        if (!request_entry_is_presets_list(entry) || limits_any(entry, &hosts))
            VEC_PUSH(arena, &entries, *entry);
    policy->allowed_domains = hosts;
    policy->requests = entries;
}
