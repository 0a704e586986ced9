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
