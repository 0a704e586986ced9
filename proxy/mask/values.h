/* The values that came with PROXY_VALUE. */
#pragma once

#include "lib/wire/proxy.h"

struct given_value {
    enum proxy_value kind;
    const char *name;
    char *bytes; /* with a NUL after them */
    size_t length;
    bool lingers; /* it is only for those who hold its placeholder; see lingering.h */
};

typedef VEC(struct given_value) given_values;

/* The first of that kind, and of that name unless it is NULL; or NULL. */
const struct given_value *values_find(const given_values *values, enum proxy_value kind,
                                      const char *name);

bool values_equal(const struct given_value *one, const struct given_value *other);
bool values_all_equal(const given_values *one, const given_values *other);

struct given_value values_copy(struct arena *arena, const struct given_value *value);
