/* The percent-encoding of URLs. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/* Whether each "%" is followed by two hexadecimal digits. */
bool percent_is_valid(const char *text);

/* Takes `length` bytes and sets it to that of the result. An invalid escape stays as it is. */
char *percent_decode(struct arena *arena, const char *text, size_t *length)
    __attribute__((returns_nonnull));

/* Encodes all but letters, digits, "-._~" and the characters in `kept`. */
char *percent_encode(struct arena *arena, const char *bytes, size_t length, const char *kept)
    __attribute__((returns_nonnull));
