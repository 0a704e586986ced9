/* A queue of bytes in one piece. It holds no memory while it is empty. */
#pragma once

#include <stddef.h>

/* Ready for use when zeroed. Running out of memory ends the process with EXIT_FAULT. */
struct buffer {
    char *bytes; /* the front of the queue */
    size_t length;
    char *block;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns room for `length` bytes at the end. buffer_commit then says how many were put there. */
char *buffer_reserve(struct buffer *buffer, size_t length) __attribute__((returns_nonnull));
void buffer_commit(struct buffer *buffer, size_t length);

/* Moves everything, without copying if `to` is empty. */
void buffer_move(struct buffer *to, struct buffer *from);

/* Removes bytes from the front. */
void buffer_drop(struct buffer *buffer, size_t length);
void buffer_clear(struct buffer *buffer);
