#include "lib/policy/parse/document.h"

#include <string.h>

struct stretch document_locate(const struct document *document, unsigned line)
{
    struct stretch found = {line, document->name, line};

    if (document->includer)
        VEC_EACH (stretch, &document->includer->stretches)
            if (stretch->start <= line)
                found =
                    (struct stretch){line, stretch->name, stretch->line + line - stretch->start};
    return found;
}

const char *document_place(struct arena *arena, const struct document *document, unsigned line)
{
    struct stretch place = document_locate(document, line);

    return document->one_line ? place.name : arena_printf(arena, "%s:%u", place.name, place.line);
}

bool document_check_bytes(const struct document *document, struct error *err)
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
