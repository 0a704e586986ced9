/*
 * Writes values as text, or reads them back. One function serves both ways, by passing
 * each value in turn. After a fault in the input, reading gives zeros and `broken` is set.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

enum {
    CODEC_SLOTS = 61
};

struct codec {
    struct arena *arena;
    const char *in; /* NULL when writing */
    VEC(char) out;
    const char *common[CODEC_SLOTS]; /* for codec_common_text */
    bool broken;
};

/* Each writes `value` and returns it, or returns what it reads. */
size_t codec_number(struct codec *codec, size_t value, size_t most);
const char *codec_text(struct codec *codec, const char *value); /* never returns NULL */
const char *codec_optional_text(struct codec *codec, const char *value);

/* The length of a list, each item of which takes at least one value. */
size_t codec_count(struct codec *codec, size_t count);

void codec_texts(struct codec *codec, string_list *list);

/* Ends writing. */
const char *codec_finish(struct codec *codec);

/* For a text that comes again and again, such as a rule's reason. It must outlast the codec. */
const char *codec_common_text(struct codec *codec, const char *value);
