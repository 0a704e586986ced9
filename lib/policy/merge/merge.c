#include "lib/policy/merge/merger.h"

#include "lib/policy/describe.h"
#include "lib/policy/import/copilot.h"
#include "lib/policy/merge/request_entries.h"
#include "lib/policy/presets.h"
#include "lib/policy/schema/field.h"

#include <string.h>

const struct setting *merge_managed_setting(const layer_list *layers, const char *name)
{
    const struct setting *last = NULL;

    VEC_EACH (layer, layers) {
        const struct setting *setting =
            layer->scope == SCOPE_MANAGED ? layer_find(layer, name) : NULL;
        last = setting ? setting : last;
    }
    return last;
}

static bool same_value(struct merger *merger, const struct setting *one,
                       const struct setting *other)
{
    if (one->record || other->record)
        return one->record && other->record &&
               !strcmp(describe_value(merger->arena, one), describe_value(merger->arena, other));
    if (one->text || other->text)
        return one->text && other->text && !strcmp(one->text, other->text);
    return one->number == other->number;
}

/* What a harness's file loses here is told by sbxctl. What was written for us is told at once. */
static void ignore(struct merger *merger, const struct setting *setting, const char *reason)
{
    bool urgent = !merger->layer->shared || merger->layer->scope == SCOPE_FLAG;

    merger_remark(merger, setting, urgent, arena_printf(merger->arena, "is ignored: %s", reason));
}

static bool is_stricter(const struct setting *setting, const struct setting *other)
{
    if (setting->key->widening == WIDENS_IF_HIGHER)
        return setting->number < other->number;
    return setting->key->widening == WIDENS_IF_LOWER && setting->number > other->number;
}

/* Whether its value never overrules a stricter one, whatever their scopes. */
static bool yields(const struct setting *setting)
{
    return setting->origin.bound || (setting->key->merge == MERGE_FALSE_BEATS_PROJECT &&
                                     scope_is_project(setting->origin.scope));
}

static bool beats(const struct setting *setting, const struct setting *current)
{
    if (current->origin.scope == SCOPE_DEFAULT)
        return true;
    if (setting->key->merge == MERGE_ANY_TRUE)
        return !current->number && setting->number;
    if (setting->key->merge == MERGE_LOWEST)
        return setting->number < current->number ||
               (setting->origin.scope == SCOPE_MANAGED && current->origin.scope == SCOPE_MANAGED);
    /* Among Copilot's sources the stricter value wins. */
    bool copilot =
        setting->origin.dialect == DIALECT_COPILOT || current->origin.dialect == DIALECT_COPILOT;
    if (is_stricter(setting, current) && (copilot || yields(current)))
        return true;
    if (is_stricter(current, setting) && (copilot || yields(setting)))
        return false;
    return setting->origin.scope >= current->origin.scope;
}

static const char *decides(struct merger *merger, const struct setting *winner)
{
    return arena_printf(merger->arena, "%s decides it", winner->origin.source);
}

/* Whether the setting takes the place of `current`. The loser is remarked on. */
static bool contest(struct merger *merger, const struct setting *setting,
                    const struct setting *current)
{
    bool wins = beats(setting, current);

    if (current->origin.scope == SCOPE_DEFAULT || same_value(merger, setting, current))
        return wins;
    if (wins)
        merger_remark(merger, current, false,
                      arena_printf(merger->arena, "is ignored: %s", decides(merger, setting)));
    else
        ignore(merger, setting, decides(merger, current));
    return wins;
}

static const char *target_of(const struct setting *mask)
{
    return ((const struct policy_mask *)mask->record)->target;
}

static void put_mask(struct merger *merger, const struct setting *setting)
{
    for (size_t i = 0; i < field_count(merger->policy, setting->key); i++) {
        struct setting current = field_at(merger->policy, setting->key, i);
        if (strcmp(target_of(&current), target_of(setting)) != 0)
            continue;
        if (!contest(merger, setting, &current))
            return;
        field_remove(merger->policy, setting->key, i);
        break;
    }
    field_put(merger->policy, merger->arena, setting);
}

/* Its author wanted the secret kept from commands, and that much any source may ask. */
static void deny_instead(struct merger *merger, const struct setting *mask, const char *reason)
{
    bool file = !strcmp(mask->key->name, KEY_MASKED_FILES);
    struct setting denial = {.key = key_find(file ? CREDENTIALS "files" : CREDENTIALS "envVars"),
                             .origin = mask->origin,
                             .text = target_of(mask)};

    merger_remark(merger, &denial, !merger->layer->shared,
                  arena_printf(merger->arena, "is denied, not masked: %s", reason));
    field_put(merger->policy, merger->arena, &denial);
}

static void refuse(struct merger *merger, const struct setting *setting, const char *reason)
{
    const struct key *key = setting->key;

    /* A rule of permissions.ask, which the harness obeys. Nothing is lost, so nothing is said. */
    if (setting->origin.dialect == DIALECT_PERMISSION && key->widening == WIDENS_NEVER)
        return;
    struct setting current =
        key->stored && !key_is_list(key) ? field_at(merger->policy, key, 0) : field_default(key);

    if (key->merge == MERGE_BY_TARGET && !scope_is_project(setting->origin.scope))
        deny_instead(merger, setting, reason);
    else if (!same_value(merger, setting, &current))
        ignore(merger, setting, reason);
}

static void weigh(struct merger *merger, struct setting setting);

static void add_preset(struct merger *merger, const struct setting *named)
{
    struct layer preset = {0};
    struct error err;

    VEC_EACH (earlier, &merger->policy->presets)
        if (!strcmp(earlier->text, named->text))
            return;
    if (!preset_read(&preset, merger->arena, named->text, &err)) {
        merger_remark(merger, named, true, arena_printf(merger->arena, "is ignored: %s", err.text));
        return;
    }
    field_put(merger->policy, merger->arena, named);
    struct origin origin = {.scope = named->origin.scope,
                            .source = arena_printf(merger->arena, "%s, as preset %s",
                                                   named->origin.source, named->text),
                            .dialect = DIALECT_PRESET};
    VEC_EACH (setting, &preset.settings) {
        setting->origin = origin;
        weigh(merger, *setting);
    }
}

static void put(struct merger *merger, const struct setting *setting)
{
    const struct key *key = setting->key;

    if (key->merge == MERGE_BY_TARGET) {
        put_mask(merger, setting);
    } else if (key->field == offsetof(struct policy, presets)) {
        add_preset(merger, setting);
    } else if (key_is_list(key)) {
        field_put(merger->policy, merger->arena, setting);
    } else {
        struct setting current = field_at(merger->policy, key, 0);
        if (contest(merger, setting, &current))
            field_put(merger->policy, merger->arena, setting);
    }
}

/* Of a user's file that is left out, what keeps a credential from commands still counts. */
static void weigh_left_out(struct merger *merger, const struct setting *setting)
{
    const struct key *key = setting->key;

    if (key->merge == MERGE_BY_TARGET)
        deny_instead(merger, setting, "--setting-sources leaves out user");
    else if (key_within(key, CREDENTIALS "files") || key_within(key, CREDENTIALS "envVars") ||
             !strcmp(key->name, CREDENTIALS "scrub") ||
             (!strcmp(key->name, KEY_SCRUB_ALL) && setting->number))
        field_put(merger->policy, merger->arena, setting);
}

static void weigh(struct merger *merger, struct setting setting)
{
    const struct key *key = setting.key;
    struct setting standard = field_default(key);

    if (setting.heading || (key->support == KEY_ENFORCED && !key->stored))
        return;
    if (merger->layer->only_credentials) {
        weigh_left_out(merger, &setting);
        return;
    }
    if (key->support == KEY_NO_EFFECT) {
        merger_remark(merger, &setting, false,
                      arena_printf(merger->arena, "has no effect: %s", key->why));
        return;
    }
    setting.origin.bound = merger->bound_by ? merger->bound : 0;
    if (key->merge == MERGE_BY_TARGET)
        request_entries_add_exclusive(merger->policy, merger->arena, setting.record,
                                      setting.origin);
    const char *reason = locks_object(merger, &setting);
    if (reason) {
        refuse(merger, &setting, reason);
        return;
    }
    if (key->stored)
        put(merger, &setting);
    /* A grant that is not enforced fails closed, and a restriction does not. */
    if (key->support == KEY_NOT_ENFORCED && !same_value(merger, &setting, &standard))
        merger_remark(merger, &setting, !merger->layer->shared || key->widening == WIDENS_NEVER,
                      "is not enforced by this version");
}

static void take_layer(struct merger *merger, const struct layer *layer)
{
    const struct layer *before = merger->layer;
    /* A project's two files count as one source. */
    bool twin = before && layer->scope == SCOPE_LOCAL && before->scope == SCOPE_PROJECT &&
                !strcmp(before->folder, layer->folder);

    merger->layer = layer;
    merger->bound_by = locks_bind(merger);
    if (merger->bound_by && !twin && merger->bound < BOUND_LAST)
        merger->bound++;
}

static void add_remarks(struct merger *merger, const struct layer *layer)
{
    if (!layer->only_credentials)
        VEC_EACH (remark, &layer->remarks)
            VEC_PUSH(merger->arena, &merger->policy->remarks, *remark);
}

/* A switch that any source can turn on may be a lock on the sources before it. */
static void weigh_locks(struct merger *merger)
{
    VEC_EACH (layer, merger->layers) {
        merger->layer = layer;
        VEC_EACH (setting, &layer->settings)
            if (setting->key->merge == MERGE_ANY_TRUE)
                weigh(merger, *setting);
    }
    merger->layer = NULL;
}

void policy_merge(struct policy *policy, struct arena *arena, const layer_list *layers,
                  const struct policy_account *account)
{
    struct merger merger = {.policy = policy, .arena = arena, .layers = layers};
    struct layer on_hosts = {0};
    copilot_host_list hosts = copilot_hosts(&on_hosts.remarks, arena, layers);

    locks_outline(&merger);
    fields_set_defaults(policy, arena);
    policy->enrolled = account->enrolled;
    policy->login_account = account->enrolled && account->login;
    if (account->enrolled) {
        policy->user_settings.text = "narrow";
        policy->home = account->home;
    }
    weigh_locks(&merger);
    VEC_EACH (layer, layers) {
        take_layer(&merger, layer);
        add_remarks(&merger, layer);
        VEC_EACH (setting, &layer->settings)
            if (setting->key->merge != MERGE_ANY_TRUE)
                weigh(&merger, *setting);
        VEC_EACH (host, &hosts)
            if (host->layer == layer)
                weigh(&merger, host->setting);
    }
    add_remarks(&merger, &on_hosts);
    merger_finalize(&merger);
}
