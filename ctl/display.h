/*
 * Output for people. On a terminal, long texts are wrapped to its width and some words are
 * coloured. Anywhere else each item is one plain line, which grep and awk can take.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdio.h>

enum colour {
    COLOUR_NONE,
    COLOUR_BOLD,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_RED,
};

/* The terminal's columns, or 0 if `out` is no terminal. */
size_t display_width(FILE *out);

/* The columns that the first `length` bytes of a UTF-8 text take. */
size_t display_columns(const char *text, size_t length);

/* How many bytes of the text go on a line of that many columns. It breaks at a blank if it can. */
size_t display_fit(const char *text, size_t columns);

/* The text as it is, unless `out` is a terminal that wants colour. */
const char *display_paint(struct arena *arena, FILE *out, enum colour colour, const char *text);

/*
 * Ends a line that has reached column `indent` with the text, and continues it below that column.
 * A word is never broken, since it may be a path to copy.
 */
void display_wrapped(FILE *out, size_t indent, const char *text);
