/* Lines on stdout that hold text from files, which must not drive a terminal. */
#pragma once

#include "lib/policy/schema/layer.h"

/* "KEY = VALUE", or with "+=" for an entry of a list. */
const char *output_setting(struct arena *arena, const struct setting *setting);

void output_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
