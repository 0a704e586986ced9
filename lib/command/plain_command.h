/* Reads a command string that needs no shell to be understood. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/*
 * Splits one simple command into its words, as bash would. Only quotes, backslashes and a leading
 * "~" (for `home`, which may be NULL) are understood: false if bash would do more than that.
 */
bool words_split(string_list *words, struct arena *arena, const char *text, const char *home);

/* The word as bash would have to be given it. */
const char *words_quote(struct arena *arena, const char *word);

/* With a space between each two. */
const char *words_join(struct arena *arena, const string_list *words);

/*
 * How many words one of bash's long options takes up, itself included, or 0 for any other word.
 * Ahead of its other options, bash takes them with one dash too.
 */
size_t words_long_option(const char *word);
