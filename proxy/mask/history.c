#include "proxy/mask/history.h"

#include <string.h>

/* Each list is kept newest first, so the oldest fall off. */
enum {
    ALIAS_LIMIT = 1024,   /* for one slot */
    WITHDRAWN_LIMIT = 64, /* for one slot; responses are searched for each */
    /* An account can change its own values at will. */
    ACCOUNTS_LIMIT = 4096,
    ACCOUNTS_BYTES_LIMIT = 16 << 20,
};

static bool have_same_hosts(const struct secret *one, const struct secret *other)
{
    if (one->hosts.count != other->hosts.count)
        return false;
    for (size_t i = 0; i < one->hosts.count; i++)
        if (one->hosts.items[i].pattern.port != other->hosts.items[i].pattern.port ||
            strcmp(one->hosts.items[i].text, other->hosts.items[i].text) != 0)
            return false;
    return true;
}

static struct secret copy_withdrawn(struct arena *arena, const struct secret *old)
{
    struct secret copy = {.name = arena_strdup(arena, old->name),
                          .placeholder = arena_strdup(arena, old->placeholder),
                          .slot = arena_strdup(arena, old->slot),
                          .value = arena_strdup(arena, old->value),
                          .source = arena_strdup(arena, old->source),
                          .roots = old->roots,
                          .accounts = old->accounts,
                          .indistinct = old->indistinct,
                          .alias = old->alias,
                          .withdrawn = true};

    VEC_EACH (rule, &old->hosts) {
        struct host_rule kept = {rule->pattern, .text = arena_strdup(arena, rule->text),
                                 .source = copy.source};
        if (rule->pattern.name)
            kept.pattern.name = arena_strdup(arena, rule->pattern.name);
        VEC_PUSH(arena, &copy.hosts, kept);
    }
    return copy;
}

/* What the new table has in an earlier secret's slot. */
struct slot_state {
    const struct secret *current;
    bool has_placeholder;
    bool has_value;
    size_t aliases;
    size_t withdrawn;
};

static struct slot_state survey(const secret_list *secrets, const struct secret *old)
{
    struct slot_state state = {0};

    VEC_EACH (secret, secrets) {
        if (strcmp(secret->slot, old->slot) != 0 || secret->lapsed)
            continue;
        bool same_kind = !secret->alias && secret->roots == old->roots;
        if (!secret->withdrawn && !secret->alias)
            state.current = secret;
        state.has_placeholder |= (!secret->withdrawn || !state.current) &&
                                 !strcmp(secret->placeholder, old->placeholder);
        state.has_value |= same_kind && secret->indistinct == old->indistinct &&
                           !strcmp(secret->value, old->value) && have_same_hosts(secret, old);
        state.aliases += secret->alias;
        state.withdrawn += same_kind && secret->withdrawn;
    }
    return state;
}

void history_carry(secret_list *secrets, struct arena *arena, const secret_list *earlier)
{
    size_t accounts = 0;
    size_t accounts_bytes = 0;

    VEC_EACH (old, earlier) {
        struct slot_state state = survey(secrets, old);
        bool keeps_value = !old->alias && !state.has_value && state.withdrawn < WITHDRAWN_LIMIT;
        bool keeps_placeholder = !state.has_placeholder && state.aliases < ALIAS_LIMIT;

        if (old->lapsed || (!keeps_value && !keeps_placeholder))
            continue;
        accounts += old->accounts;
        accounts_bytes += old->accounts ? strlen(old->value) + strlen(old->placeholder) : 0;
        if (old->accounts && (accounts > ACCOUNTS_LIMIT || accounts_bytes > ACCOUNTS_BYTES_LIMIT))
            continue;
        struct secret withdrawn = copy_withdrawn(arena, old);
        if (keeps_placeholder && state.current) {
            struct secret alias = *state.current;
            alias.placeholder = withdrawn.placeholder;
            alias.alias = true;
            VEC_PUSH(arena, secrets, alias);
        }
        withdrawn.alias = !keeps_value;
        if (keeps_value || !state.current)
            VEC_PUSH(arena, secrets, withdrawn);
    }
}
