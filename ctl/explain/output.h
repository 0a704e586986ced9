/* Lines on stdout that hold text from files, which must not drive a terminal. */
#pragma once

void output_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
