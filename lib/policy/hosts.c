#include "lib/policy/hosts.h"

#include <string.h>

bool host_rules_add_denials(struct host_rules *rules, struct arena *arena,
                            const struct policy *policy, struct error *err)
{
    if (!rules->unlisted_remedy && policy->unlisted_remedy)
        rules->unlisted_remedy = arena_strdup(arena, policy->unlisted_remedy);
    VEC_EACH (entry, &policy->denied_domains) {
        if (!host_rules_add(&rules->denied, arena, entry->text, entry->origin.source, err))
            return false;
        struct host_rule *rule = &rules->denied.items[rules->denied.count - 1];
        VEC_EACH (reason, &policy->denial_reasons)
            if (!rule->reason && !strcmp(reason->host, entry->text))
                rule->reason = arena_strdup(arena, reason->text);
    }
    return true;
}

bool host_entry_is_lent(const struct policy_text *entry)
{
    return !strncmp(entry->origin.source, "--allow-host", strlen("--allow-host"));
}

bool host_rules_add_allowances(struct host_rules *rules, struct arena *arena,
                               const struct policy *policy, struct error *err)
{
    VEC_EACH (entry, &policy->allowed_domains) {
        if (!host_rules_add(&rules->allowed, arena, entry->text, entry->origin.source, err))
            return false;
        struct host_rule *rule = &rules->allowed.items[rules->allowed.count - 1];
        rule->public_only = entry->origin.dialect == DIALECT_COPILOT && !policy->local_network.on;
        rule->lent = host_entry_is_lent(entry);
        rules->lends |= rule->lent;
    }
    return true;
}
