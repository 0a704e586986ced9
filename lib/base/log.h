/* The one way to tell the user something. */
#pragma once

/* For programs other than sbxsh, once, at their start. */
void log_set_program(const char *name);

/* Writes the program's name, the escaped message and a line end to stderr, in one write. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
