/* The one way to tell the user something. */
#pragma once

#include <stddef.h>

/* For programs other than sbxsh, once, at their start. */
void log_set_program(const char *name);

/* Writes the program's name, the escaped message and a line end to stderr, in one write. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Copies `text` so that it cannot drive a terminal or start a new line: control characters and
 * bytes that are not UTF-8 become \xNN. Cuts it to fit `size`, and returns the length.
 */
size_t log_escape(char *out, size_t size, const char *text);
