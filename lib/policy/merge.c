#include "lib/policy/merge.h"

#include "lib/policy/field.h"

#include <string.h>

struct merger {
    struct policy *policy;
    struct arena *arena;
    const layer_list *layers;
};

const struct setting *merge_managed_setting(const layer_list *layers, const char *name)
{
    const struct key *key = key_find(name);
    const struct setting *last = NULL;

    for (size_t i = 0; i < layers->count; i++) {
        struct layer *layer = &layers->items[i];
        const struct setting *setting = layer_find(layer, key);
        if (setting && layer->scope == SCOPE_MANAGED)
            last = setting;
    }
    return last;
}

static void note(struct merger *merger, struct origin origin, const struct key *key,
                 const char *text)
{
    VEC_PUSH(merger->arena, &merger->policy->notices,
             arena_printf(merger->arena, "%s: %s %s", origin.source, key_label(key), text));
}

/* Whether the setting adds entries, or has another value than `other`. */
static bool differs(const struct setting *setting, const struct setting *other)
{
    if (setting->text)
        return !other->text || strcmp(setting->text, other->text) != 0;
    return setting->list.count || setting->number != other->number;
}

static bool widens(const struct setting *setting)
{
    struct setting standard = field_default(setting->key);

    switch (setting->key->widening) {
    case WIDENS_ALWAYS:
        return differs(setting, &standard);
    case WIDENS_IF_HIGHER:
        return setting->number > standard.number;
    case WIDENS_IF_LOWER:
        return setting->number < standard.number;
    default:
        return false;
    }
}

static const char *because(struct merger *merger, const char *what, struct origin origin)
{
    return arena_printf(merger->arena, "managed policy sets %s (%s)", what, origin.source);
}

static const char *because_of_file_rules(struct merger *merger)
{
    const struct setting *group = merge_managed_setting(merger->layers, "sandbox.filesystem");
    const policy_list *files = &merger->policy->denied_files;

    if (group)
        return because(merger, "file rules", group->origin);
    if (files->count && files->items[0].origin.scope == SCOPE_MANAGED)
        return because(merger, "file rules", files->items[0].origin);
    return NULL;
}

/* Why the key's own rule keeps this setting from a scope below managed, or NULL. */
static const char *setter_objection(struct merger *merger, const struct setting *setting)
{
    const struct key *key = setting->key;

    switch (key->setter) {
    case SET_BY_ANYONE:
        break;
    case SET_BY_MANAGED:
        return "only managed policy may set it";
    case WIDENED_BY_MANAGED:
        return widens(setting) ? "only managed policy may turn it off" : NULL;
    case SET_UNLESS_MANAGED_HAS_IT: {
        const struct setting *managed = merge_managed_setting(merger->layers, key->name);
        return managed ? because(merger, "it", managed->origin) : NULL;
    }
    case SET_UNLESS_MANAGED_HAS_FILE_RULES:
        return because_of_file_rules(merger);
    case SET_UNLESS_LOCKED: {
        struct setting lock = field_get(merger->policy, key_find(key->lock));
        return lock.number ? because(merger, key_label(lock.key), lock.origin) : NULL;
    }
    }
    return NULL;
}

/* Why the setting does not count, or NULL. */
static const char *objection(struct merger *merger, const struct setting *setting,
                             const struct setting *current)
{
    const struct policy *policy = merger->policy;

    if (setting->origin.scope == SCOPE_MANAGED)
        return NULL;
    if (current->origin.scope > setting->origin.scope)
        return arena_printf(merger->arena, "%s decides it", current->origin.source);
    if (policy->narrow_only && widens(setting))
        return because(
            merger,
            arena_printf(merger->arena, "userSettings = \"%s\"", policy->user_settings.text),
            policy->user_settings.origin);
    return setter_objection(merger, setting);
}

static void apply(struct merger *merger, const struct setting *setting)
{
    const struct key *key = setting->key;

    if (key->type == TYPE_GROUP || key->support == KEY_NO_EFFECT)
        return;
    if (key->support == KEY_NOT_ENFORCED) {
        struct setting standard = field_default(key);
        if (differs(setting, &standard))
            note(merger, setting->origin, key, "is not enforced by this version");
        return;
    }
    struct setting current = field_get(merger->policy, key);
    const char *reason = objection(merger, setting, &current);
    if (reason && differs(setting, &current))
        note(merger, setting->origin, key, arena_printf(merger->arena, "is ignored: %s", reason));
    if (!reason && !(key->merge == MERGE_ANY_TRUE && current.number))
        field_put(merger->policy, merger->arena, setting);
}

static void finish(struct merger *merger)
{
    struct policy *policy = merger->policy;

    policy->unlisted_remedy =
        policy->narrow_only || policy->managed_domains_only.on
            ? "ask an admin to add it to network.allowedDomains"
            : "add it to network.allowedDomains, or name it with --allow-host";
    if (policy->filesystem_disabled.on &&
        (policy->deny_read.count || policy->deny_write.count || policy->denied_files.count))
        note(merger, policy->filesystem_disabled.origin, key_find("sandbox.filesystem.disabled"),
             "turns off denyRead, denyWrite and credentials.files");
    fields_drop_duplicates(policy, merger->arena);
}

void policy_merge(struct policy *policy, struct arena *arena, const layer_list *layers)
{
    struct merger merger = {.policy = policy, .arena = arena, .layers = layers};

    fields_set_defaults(policy, arena);
    for (size_t i = 0; i < layers->count; i++) {
        struct layer *layer = &layers->items[i];
        VEC_EACH (notice, &layer->notices)
            VEC_PUSH(arena, &policy->notices, *notice);
        VEC_EACH (setting, &layer->settings)
            apply(&merger, setting);
        policy->narrow_only = strcmp(policy->user_settings.text, "merge") != 0;
    }
    finish(&merger);
}
