/* Hands a text to the reader of its format, and then has each assignment in it judged. */
#include "lib/startup/readers.h"

#include <string.h>

enum {
    REREADINGS = 16, /* the lexers' budget, in times the text */
    BUDGET_LEAST = 64 << 10,
};

/* bash reads such a file as if it had none. */
static const char *drop_nuls(struct arena *arena, const char *text, size_t *length)
{
    char *rest = arena_alloc(arena, *length + 1);
    size_t kept = 0;

    for (size_t i = 0; i < *length; i++)
        if (text[i])
            rest[kept++] = text[i];
    *length = kept;
    return rest;
}

void cleaner_read(struct cleaning *cleaning, const char *text, size_t length)
{
    struct arena *arena = cleaning->cleaner->arena;
    bool is_binary = memchr(text, '\0', length);
    bool whole = true;

    if (is_binary)
        text = drop_nuls(arena, text, &length);
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    cleaning->draft = (struct draft){arena, text + mark, length - mark, NULL};
    cleaning->whole = passage_of_draft(&cleaning->draft);
    cleaning->lexing = (struct lexing){.fish = cleaning->format == FORMAT_FISH,
                                       .budget = REREADINGS * length + BUDGET_LEAST};
    if (cleaning->format == FORMAT_JSON) {
        whole = json_read(cleaning);
    } else if (cleaning->format == FORMAT_LINES) {
        lines_read(cleaning, true);
        /* Shells source these files too, and take several assignments on a line. */
        shell_read(cleaning, &cleaning->whole, CONTEXT_QUOTED_CODE);
    } else if (!(whole = shell_read(cleaning, &cleaning->whole, CONTEXT_CODE))) {
        /* Whatever the lexer has made of the text, each line gets a look of its own. */
        lines_read(cleaning, false);
    }
    VEC_EACH (assignment, &cleaning->assignments)
        cleaner_decide(cleaning, assignment);
    if (cleaning->format == FORMAT_JSON)
        json_mend(cleaning);
    /* A program or a picture is bound to look tangled, and is no worse for it. */
    cleaning->lexing.tangled &= !is_binary;
    if (is_binary)
        cleaning->flaw = "it is not text";
    else if (cleaning->lexing.tangled)
        cleaning->flaw = "it is nested too deeply";
    else if (!whole)
        cleaning->flaw = "a quote or bracket in it is never closed";
}
