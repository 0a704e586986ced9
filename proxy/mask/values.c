#include "proxy/mask/values.h"

#include <string.h>

const struct given_value *values_find(const given_values *values, enum proxy_value kind,
                                      const char *name)
{
    VEC_EACH (value, values)
        if (value->kind == kind && (!name || !strcmp(value->name, name)))
            return value;
    return NULL;
}

bool values_equal(const struct given_value *one, const struct given_value *other)
{
    return one->kind == other->kind && !strcmp(one->name, other->name) &&
           one->length == other->length && !memcmp(one->bytes, other->bytes, one->length);
}

struct given_value values_copy(struct arena *arena, const struct given_value *value)
{
    return (struct given_value){value->kind, arena_strdup(arena, value->name),
                                arena_strndup(arena, value->bytes, value->length), value->length,
                                value->lingers};
}

bool values_all_equal(const given_values *one, const given_values *other)
{
    bool equal = one->count == other->count;

    for (size_t i = 0; equal && i < one->count; i++)
        equal = values_equal(&one->items[i], &other->items[i]);
    return equal;
}
