/* The values that a plan wants masked, and the proxy's answers. */
#pragma once

#include "lib/wire/proxy.h"

#define MASK_PLACEHOLDER_START "fake_value_"

struct mask_value {
    enum proxy_value kind;
    const char *name;
    const char *bytes; /* with a NUL after them; in an answer, NULL if the value is denied */
    size_t length;
};

typedef VEC(struct mask_value) mask_values;
