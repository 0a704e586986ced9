/* Reads binary formats whose numbers are big-endian, as those of TLS and ssh are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * What is left to read. Taking more than that marks it as overrun, and all that is taken from it
 * afterwards. So a parser can read on, and check once at the end.
 */
struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

struct cursor cursor_take(struct cursor *from, size_t length);

/* Takes a number of `size` bytes. Returns 0 after an overrun. */
uint64_t cursor_number(struct cursor *from, size_t size);

/* Takes a length of `size` bytes, and then that many bytes. */
struct cursor cursor_vector(struct cursor *from, size_t size);
