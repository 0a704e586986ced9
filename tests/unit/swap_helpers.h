/* For the tests of the streaming swap. */
#pragma once

#include "proxy/rewrite/swap.h"
#include "tests/unit/unit.h"

#define SECRET "s3cr/et+>>>?value"
#define SHOWN "fake_value_0123456789abcdef"

static inline struct swap swap_of(const char *from, const char *to, bool keep_length)
{
    struct swap swap = {.keep_length = keep_length};

    swap_add(&swap, unit_arena(), swap_pair_of(from, to, NULL));
    return swap;
}

static inline struct buffer buffer_of(const void *bytes, size_t length)
{
    struct buffer buffer = {0};

    buffer_add(&buffer, bytes, length);
    return buffer;
}

static inline const char *take_text(struct buffer *buffer)
{
    const char *text =
        arena_strndup(unit_arena(), buffer->length ? buffer->bytes : "", buffer->length);

    buffer_clear(buffer);
    return text;
}
