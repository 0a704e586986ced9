#include "lib/policy/codec.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    DIGIT_LIMIT = 19, /* as many as cannot overflow */
    FIRST_SIZE = 512,
    COUNT_LIMIT = 1 << 20
};

static void put(struct codec *codec, const char *bytes, size_t length)
{
    if (codec->out.capacity < codec->out.count + length) {
        /* Each smaller buffer is so many pages touched for nothing. */
        codec->out.capacity = 4 * (codec->out.count + length) + FIRST_SIZE;
        char *grown = arena_alloc(codec->arena, codec->out.capacity);
        codec->out.items =
            codec->out.count ? memcpy(grown, codec->out.items, codec->out.count) : grown;
    }
    if (length)
        memcpy(codec->out.items + codec->out.count, bytes, length);
    codec->out.count += length;
}

/* Digits and a space. */
size_t codec_number(struct codec *codec, size_t value, size_t most)
{
    if (!codec->in) {
        char digits[24];
        char *at = digits + sizeof(digits);
        *--at = ' ';
        for (size_t rest = value; rest || *at == ' '; rest /= 10)
            *--at = (char)('0' + rest % 10);
        put(codec, at, (size_t)(digits + sizeof(digits) - at));
        return value;
    }
    const char *at = codec->in;
    for (value = 0; isdigit((unsigned char)*at) && at - codec->in < DIGIT_LIMIT; at++)
        value = value * 10 + (size_t)(*at - '0');
    codec->broken |= at == codec->in || *at != ' ' || value > most;
    if (codec->broken)
        return 0;
    codec->in = at + 1;
    return value;
}

/* 0 for NULL; else its length plus one, then its bytes. */
const char *codec_optional_text(struct codec *codec, const char *value)
{
    size_t size = codec_number(codec, value && !codec->in ? strlen(value) + 1 : 0, INT32_MAX);

    if (!size)
        return NULL;
    if (!codec->in) {
        put(codec, value, size - 1);
        return value;
    }
    codec->broken |= strnlen(codec->in, size - 1) < size - 1;
    if (codec->broken)
        return NULL;
    codec->in += size - 1;
    return arena_strndup(codec->arena, codec->in - (size - 1), size - 1);
}

const char *codec_text(struct codec *codec, const char *value)
{
    value = codec_optional_text(codec, value ? value : "");
    codec->broken |= !value;
    return value ? value : "";
}

/* Twice its slot, plus one if the slot gets a new text, which then follows. */
const char *codec_common_text(struct codec *codec, const char *value)
{
    value = value && !codec->in ? value : "";
    size_t length = strlen(value);
    size_t slot = (length * 7 + (unsigned char)value[length / 2]) % CODEC_SLOTS;
    bool is_new = !codec->common[slot] || strcmp(codec->common[slot], value) != 0;
    size_t number = codec_number(codec, 2 * slot + is_new, 2 * CODEC_SLOTS - 1);
    const char **text = &codec->common[number / 2];

    if (number % 2)
        *text = codec_text(codec, value);
    codec->broken |= !*text;
    return *text ?: "";
}

size_t codec_count(struct codec *codec, size_t count)
{
    count = codec_number(codec, count, COUNT_LIMIT);
    codec->broken |= codec->in && strnlen(codec->in, count) < count;
    return codec->broken ? 0 : count;
}

void codec_texts(struct codec *codec, string_list *list)
{
    size_t count = codec_count(codec, list->count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, list, codec_text(codec, NULL));
        else
            codec_text(codec, list->items[i]);
    }
}

const char *codec_finish(struct codec *codec)
{
    put(codec, "", 1);
    return codec->out.items;
}
