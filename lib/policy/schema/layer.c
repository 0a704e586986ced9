#include "lib/policy/schema/layer.h"

bool scope_is_project(enum scope scope)
{
    return scope == SCOPE_PROJECT || scope == SCOPE_LOCAL;
}

const struct setting *layer_find(const struct layer *layer, const char *name)
{
    const struct key *key = key_find(name);

    VEC_EACH (setting, &layer->settings)
        if (setting->key == key)
            return setting;
    return NULL;
}
