#include "proxy/net/buffer.h"

#include "proxy/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_BLOCK = 1024
};

char *buffer_reserve(struct buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length;

    if (!buffer->block || (size_t)(buffer->bytes - buffer->block) + needed > buffer->capacity) {
        /* Room to grow by what is there already keeps many small additions linear. */
        size_t capacity = needed + buffer->length + SMALLEST_BLOCK;
        char *block = memory_require(malloc(capacity));
        if (buffer->block)
            memcpy(block, buffer->bytes, buffer->length);
        free(buffer->block);
        buffer->bytes = buffer->block = block;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->length;
}

void buffer_commit(struct buffer *buffer, size_t length)
{
    buffer->length += length;
    if (buffer->length == 0)
        buffer_clear(buffer);
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        memory_exhausted();
    buffer_add(buffer, text, (size_t)length);
    free(text);
}

void buffer_move(struct buffer *to, struct buffer *from)
{
    if (to->block) {
        buffer_add(to, from->bytes, from->length);
        buffer_clear(from);
    } else {
        *to = *from;
        *from = (struct buffer){0};
    }
}

void buffer_drop(struct buffer *buffer, size_t length)
{
    if (length >= buffer->length) {
        buffer_clear(buffer);
    } else {
        buffer->bytes += length;
        buffer->length -= length;
    }
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->block);
    *buffer = (struct buffer){0};
}
