#include "lib/base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static bool is_shown(uint32_t code)
{
    static const uint32_t unshown[][2] = {
        {0x80, 0x9f},                         /* C1 controls */
        {0x61c, 0x61c},                       /* these two are marks that reorder a line */
        {0x200e, 0x200f},   {0x2028, 0x202e}, /* separators and overrides */
        {0x2066, 0x2069},                     /* isolates */
        {0xd800, 0xdfff},                     /* surrogates */
        {0xe0000, 0xe007f}, /* tags: text that a model reads and a person does not see */
    };

    for (size_t i = 0; i < COUNT_OF(unshown); i++)
        if (code >= unshown[i][0] && code <= unshown[i][1])
            return false;
    return code <= 0x10ffff;
}

/* The length of the printable character at `at`, or 0. No locale is loaded to ask instead. */
static size_t printable_length(const unsigned char *at)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (at[0] < 0x80)
        return at[0] >= ' ' && at[0] != 0x7f;
    if (at[0] < 0xc0 || at[0] > 0xf7)
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    return code >= least[length] && is_shown(code) ? length : 0;
}

static size_t escape(char *out, size_t size, const char *text, bool keep_controls)
{
    const unsigned char *at = (const unsigned char *)text;
    size_t used = 0;

    while (*at && used + sizeof("\\xNN") <= size) {
        size_t length = keep_controls && *at < ' ' ? 1 : printable_length(at);
        if (length) {
            memcpy(out + used, at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(out + used, size - used, "\\x%02x", *at++);
        }
    }
    out[used] = '\0';
    return used;
}

static const char *escape_whole(struct arena *arena, const char *text, bool keep_controls)
{
    size_t plain = 0;

    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    size_t size = strlen(text + plain) * strlen("\\xNN") + 1;
    char *out = arena_alloc(arena, plain + size);
    escape(mempcpy(out, text, plain), size, text + plain, keep_controls);
    return out;
}

size_t text_escape_into(char *out, size_t size, const char *text)
{
    return escape(out, size, text, false);
}

const char *text_escape(struct arena *arena, const char *text)
{
    return escape_whole(arena, text, false);
}

const char *text_for_json(struct arena *arena, const char *text)
{
    return escape_whole(arena, text, true);
}

/* All are marked before any is replaced, since one secret may overlap another. */
const char *text_redact(struct arena *arena, const char *text, const string_list *secrets)
{
    static const char mark[] = "[secret]";
    size_t length = strlen(text);
    char *hidden = NULL;
    size_t finds = 0;

    VEC_EACH (secret, secrets) {
        size_t size = strlen(*secret);
        for (const char *at = text; size && (at = strcasestr(at, *secret)); at += size, finds++) {
            hidden = hidden ? hidden : arena_alloc(arena, length);
            memset(hidden + (at - text), true, size);
        }
    }
    if (!hidden)
        return text;
    char *out = arena_alloc(arena, length + finds * strlen(mark) + 1);
    char *end = out;
    for (size_t i = 0; i < length; i++) {
        if (!hidden[i])
            *end++ = text[i];
        else if (i == 0 || !hidden[i - 1])
            end = stpcpy(end, mark);
    }
    return out;
}

const char *text_first_words(struct arena *arena, const char *text, size_t limit)
{
    if (strnlen(text, limit + 1) <= limit)
        return text;
    const char *blank = memrchr(text, ' ', limit - strlen("..."));
    return arena_printf(arena, "%.*s...", blank ? (int)(blank + 1 - text) : 0, text);
}

const char *text_draw(struct arena *arena, size_t digits)
{
    unsigned char *text = arena_alloc(arena, digits + 1);

    /* libbsd's generator first maps and keys a state, which a short-lived process never repays. */
    if (getrandom(text, digits, 0) != (ssize_t)digits)
        arc4random_buf(text, digits);
    for (size_t i = 0; i < digits; i++)
        text[i] = (unsigned char)"0123456789abcdef"[text[i] % 16];
    return (const char *)text;
}

const char *text_skip_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";

    return strncmp(text, mark, strlen(mark)) ? text : text + strlen(mark);
}
