#include "lib/policy/field.h"

#include <stdlib.h>
#include <string.h>

struct setting field_default(const struct key *key)
{
    return (struct setting){.key = key,
                            .origin = {SCOPE_DEFAULT, "built in"},
                            .number = key->number,
                            .text = key->text};
}

struct setting field_get(const struct policy *policy, const struct key *key)
{
    const void *field = (const char *)policy + key->field;

    if (key->merge == MERGE_UNION)
        return field_default(key);
    if (key->type == TYPE_SWITCH) {
        const struct policy_switch *value = field;
        return (struct setting){.key = key, .origin = value->origin, .number = value->on};
    }
    if (key->type == TYPE_NUMBER) {
        const struct policy_number *value = field;
        return (struct setting){.key = key, .origin = value->origin, .number = value->value};
    }
    const struct policy_text *value = field;
    return (struct setting){.key = key, .origin = value->origin, .text = value->text};
}

void field_put(struct policy *policy, struct arena *arena, const struct setting *setting)
{
    void *field = (char *)policy + setting->key->field;

    if (setting->key->merge == MERGE_UNION) {
        for (size_t i = 0; i < setting->list.count; i++)
            VEC_PUSH(arena, (policy_list *)field, setting->list.items[i]);
    } else if (setting->key->type == TYPE_SWITCH) {
        *(struct policy_switch *)field = (struct policy_switch){setting->number, setting->origin};
    } else if (setting->key->type == TYPE_NUMBER) {
        *(struct policy_number *)field = (struct policy_number){setting->number, setting->origin};
    } else {
        *(struct policy_text *)field = (struct policy_text){setting->text, setting->origin};
    }
}

void fields_set_defaults(struct policy *policy, struct arena *arena)
{
    const struct key *key;

    *policy = (struct policy){0};
    for (size_t i = 0; (key = key_at(i)); i++) {
        struct setting standard = field_default(key);
        if (key->support == KEY_ENFORCED && key->type != TYPE_GROUP)
            field_put(policy, arena, &standard);
    }
}

static int by_text_then_position(const void *left, const void *right, void *entries)
{
    const struct policy_text *items = entries;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = strcmp(items[a].text, items[b].text);

    return order ? order : (a > b) - (a < b);
}

static void drop_duplicates(struct policy *policy, struct arena *arena, const struct key *key)
{
    policy_list *list = (void *)((char *)policy + key->field);
    size_t kept = 0;

    if (list->count < 2)
        return;
    size_t *order = arena_alloc(arena, list->count * sizeof(*order));
    bool *repeated = arena_alloc(arena, list->count * sizeof(*repeated));
    for (size_t i = 0; i < list->count; i++)
        order[i] = i;
    qsort_r(order, list->count, sizeof(*order), by_text_then_position, list->items);
    for (size_t i = 1; i < list->count; i++)
        repeated[order[i]] = !strcmp(list->items[order[i]].text, list->items[order[i - 1]].text);
    for (size_t i = 0; i < list->count; i++) {
        if (!repeated[i])
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

void fields_drop_duplicates(struct policy *policy, struct arena *arena)
{
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        if (key->support == KEY_ENFORCED && key->merge == MERGE_UNION)
            drop_duplicates(policy, arena, key);
    }
    drop_duplicates(policy, arena, key_added_dirs());
}
