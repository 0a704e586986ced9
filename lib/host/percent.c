#include "lib/host/percent.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_escape(const char *text)
{
    return text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
}

bool percent_is_valid(const char *text)
{
    for (; (text = strchr(text, '%')); text++)
        if (!is_escape(text))
            return false;
    return true;
}

char *percent_decode(struct arena *arena, const char *text, size_t *length)
{
    char *decoded = arena_alloc(arena, *length + 1);
    size_t count = 0;

    for (size_t i = 0; i < *length; i++) {
        if (i + 2 < *length && is_escape(text + i)) {
            decoded[count++] = (char)strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        } else {
            decoded[count++] = text[i];
        }
    }
    *length = count;
    return decoded;
}

char *percent_encode(struct arena *arena, const char *bytes, size_t length, const char *kept)
{
    char *encoded = arena_alloc(arena, 3 * length + 1);
    char *at = encoded;

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte && (isalnum(byte) || strchr("-._~", byte) || strchr(kept, byte)))
            *at++ = bytes[i];
        else
            at += snprintf(at, sizeof("%00"), "%%%02X", byte);
    }
    return encoded;
}
