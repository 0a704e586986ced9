/* Compares texts, makes text from outside safe to show, and draws random names. */
#pragma once

#include "lib/base/arena.h"

#include <string.h>

static inline bool text_starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/*
 * Copies `text` so that it cannot drive a terminal or start a new line: control characters, those
 * that reorder a line, and bytes that are not UTF-8 become \xNN. Cuts it to fit `size`, and returns
 * the length.
 */
size_t text_escape_into(char *out, size_t size, const char *text);

/* The same, whole. */
const char *text_escape(struct arena *arena, const char *text);

/* The same, but it keeps the controls that JSON's own escapes take care of. */
const char *text_for_json(struct arena *arena, const char *text);

/* Puts "[secret]" for each of the secrets, in any case of letters. */
const char *text_redact(struct arena *arena, const char *text, const string_list *secrets);

/* At most `limit` bytes. It is cut between words, as half a secret would not be known for one. */
const char *text_first_words(struct arena *arena, const char *text, size_t limit);

/* Random hexadecimal digits. */
const char *text_draw(struct arena *arena, size_t digits);

/* The text after its byte order mark, if it has one. */
const char *text_skip_mark(const char *text);
