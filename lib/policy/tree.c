#include "lib/policy/tree.h"

#include "lib/policy/syntax.h"

#include <string.h>

const char *document_place(struct arena *arena, const struct document *document, unsigned line)
{
    return document->one_line ? document->name : arena_printf(arena, "%s:%u", document->name, line);
}

static bool check_bytes(const struct document *document, struct error *err)
{
    if (document->length > DOCUMENT_MAX_BYTES)
        return error_set(err, "%s: larger than %d bytes", document->name, DOCUMENT_MAX_BYTES);
    if (!strncmp(document->text, "\xff\xfe", 2) || !strncmp(document->text, "\xfe\xff", 2))
        return error_set(err, "%s: the file is UTF-16; save it as UTF-8", document->name);
    if (memchr(document->text, '\0', document->length))
        return error_set(err, "%s: the file holds a NUL byte, as UTF-16 does; save it as UTF-8",
                         document->name);
    return true;
}

bool tree_parse(struct node *root, struct arena *arena, const struct document *document,
                struct error *err)
{
    struct parse parse = {.arena = arena, .syntax = document->syntax, .line = 1, .err = err};
    const char *text = document->text;

    *root = (struct node){.line = 1};
    if (!check_bytes(document, err))
        return false;
    if (!strncmp(text, "\xef\xbb\xbf", 3))
        text += 3;
    text = syntax_prepare(&parse, text);
    if (!text || !(document->syntax == SYNTAX_JSON ? syntax_read_json(&parse, text, root)
                                                   : syntax_read_conf(&parse, text, root)))
        return error_set(err, "%s: %s", document_place(arena, document, parse.line), err->text);
    return true;
}
