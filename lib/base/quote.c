#include "lib/base/quote.h"

#include <string.h>

const char *quote_for_shell(struct arena *arena, const char *word)
{
    char *quoted = arena_alloc(arena, strlen(word) * strlen("'\\''") + sizeof("''"));
    char *out = stpcpy(quoted, "'");

    for (; *word; word++)
        out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
    *out = '\'';
    return quoted;
}
