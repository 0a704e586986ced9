#include "lib/policy/schema/field.h"

#include <stdlib.h>
#include <string.h>

/* Any VEC, by its bytes. */
typedef VEC(char) any_list;

static any_list list_of(const struct policy *policy, const struct key *key)
{
    any_list list;

    memcpy(&list, (const char *)policy + key->field, sizeof(list));
    return list;
}

static void set_list(struct policy *policy, const struct key *key, any_list list)
{
    memcpy((char *)policy + key->field, &list, sizeof(list));
}

static size_t item_size(const struct key *key)
{
    return key->shape == SHAPE_RECORDS ? key->record->size : sizeof(struct policy_text);
}

struct setting field_default(const struct key *key)
{
    return (struct setting){.key = key,
                            .origin = {.scope = SCOPE_DEFAULT, .source = "built in"},
                            .number = key->number,
                            .text = key->text};
}

size_t field_count(const struct policy *policy, const struct key *key)
{
    return key_is_list(key) ? list_of(policy, key).count : 1;
}

struct setting field_at(const struct policy *policy, const struct key *key, size_t index)
{
    const void *item = key_is_list(key) ? list_of(policy, key).items + index * item_size(key)
                                        : (const char *)policy + key->field;
    const struct policy_switch *toggle = item;
    const struct policy_number *number = item;
    const struct policy_text *text = item;

    switch (key->shape) {
    case SHAPE_RECORDS:
        return (struct setting){.key = key, .origin = *(const struct origin *)item, .record = item};
    case SHAPE_NUMBER:
        return (struct setting){.key = key, .origin = number->origin, .number = number->value};
    case SHAPE_TEXT:
    case SHAPE_LIST:
        return (struct setting){.key = key, .origin = text->origin, .text = text->text};
    default:
        return (struct setting){.key = key, .origin = toggle->origin, .number = toggle->on};
    }
}

static void *add_item(struct policy *policy, struct arena *arena, const struct key *key)
{
    any_list list = list_of(policy, key);

    list.items = arena_grow(arena, list.items, list.count++, &list.capacity, item_size(key));
    set_list(policy, key, list);
    return list.items + (list.count - 1) * item_size(key);
}

void field_put(struct policy *policy, struct arena *arena, const struct setting *setting)
{
    const struct key *key = setting->key;
    void *item = key_is_list(key) ? add_item(policy, arena, key) : (char *)policy + key->field;

    switch (key->shape) {
    case SHAPE_RECORDS:
        memcpy(item, setting->record, key->record->size);
        *(struct origin *)item = setting->origin;
        break;
    case SHAPE_NUMBER:
        *(struct policy_number *)item = (struct policy_number){setting->number, setting->origin};
        break;
    case SHAPE_TEXT:
    case SHAPE_LIST:
        *(struct policy_text *)item = (struct policy_text){setting->text, setting->origin};
        break;
    default:
        *(struct policy_switch *)item = (struct policy_switch){setting->number, setting->origin};
    }
}

void field_remove(struct policy *policy, const struct key *key, size_t index)
{
    any_list list = list_of(policy, key);
    char *item = list.items + index * item_size(key);

    memmove(item, item + item_size(key), (--list.count - index) * item_size(key));
    set_list(policy, key, list);
}

void fields_set_defaults(struct policy *policy, struct arena *arena)
{
    const struct key *key;

    *policy = (struct policy){0};
    for (size_t i = 0; (key = key_at(i)); i++) {
        struct setting standard = field_default(key);
        if (key->stored && !key_is_list(key))
            field_put(policy, arena, &standard);
    }
}

struct sorting {
    const struct policy_text *items;
    bool paths;
};

/* What a path leads to, and what may lift or be lifted by it, depends on its origin. */
static int by_meaning(const struct sorting *sorting, size_t left, size_t right)
{
    const struct origin *a = &sorting->items[left].origin;
    const struct origin *b = &sorting->items[right].origin;
    int order = strcmp(sorting->items[left].text, sorting->items[right].text);

    if (!order)
        order = (a->dialect == DIALECT_COPILOT) - (b->dialect == DIALECT_COPILOT);
    if (order || !sorting->paths)
        return order;
    if (a->scope != b->scope || a->bound != b->bound)
        return a->scope != b->scope ? (int)a->scope - (int)b->scope : (int)a->bound - (int)b->bound;
    return strcmp(a->folder ? a->folder : "", b->folder ? b->folder : "");
}

static int by_meaning_then_position(const void *left, const void *right, void *sorting)
{
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = by_meaning(sorting, a, b);

    return order ? order : (a > b) - (a < b);
}

static void drop_duplicates(struct policy *policy, struct arena *arena, const struct key *key)
{
    policy_list *list = (void *)((char *)policy + key->field);
    struct sorting sorting = {list->items, key->form == FORM_PATH};
    size_t kept = 0;

    if (list->count < 2)
        return;
    size_t *order = arena_alloc(arena, list->count * sizeof(*order));
    bool *repeated = arena_alloc(arena, list->count * sizeof(*repeated));
    for (size_t i = 0; i < list->count; i++)
        order[i] = i;
    qsort_r(order, list->count, sizeof(*order), by_meaning_then_position, &sorting);
    for (size_t i = 1; i < list->count; i++)
        repeated[order[i]] = !by_meaning(&sorting, order[i], order[i - 1]);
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
        if (key->stored && key->shape == SHAPE_LIST)
            drop_duplicates(policy, arena, key);
    }
}
