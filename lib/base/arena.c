#include "lib/base/arena.h"

#include "lib/base/error.h"
#include "lib/base/log.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
/* A block for each allocation, so that the sanitizer sees overruns. */
enum {
    BLOCK_SIZE = 0
};
#else
enum {
    BLOCK_SIZE = 16 * 1024
};
#endif

struct arena_block {
    struct arena_block *next;
    size_t used;
    size_t size;
    alignas(max_align_t) char bytes[];
};

static _Noreturn void out_of_memory(void)
{
    dprintf(STDERR_FILENO, "sbxsh: out of memory\n"); /* log.c stands on this file */
    _exit(EXIT_FAULT);
}

void *arena_alloc(struct arena *arena, size_t size)
{
    const size_t mask = alignof(max_align_t) - 1;
    struct arena_block *block = arena->blocks;
    size_t start = block ? (block->used + mask) & ~mask : 0;
    bool is_clear = false;

    if (!block || start > block->size || size > block->size - start) {
        size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        size_t total;
        if (__builtin_add_overflow(room, sizeof(*block), &total))
            out_of_memory();
        /* A large block's pages come zeroed from the kernel, and stay untouched until used. */
        is_clear = size > BLOCK_SIZE;
        block = is_clear ? calloc(1, total) : malloc(total);
        if (!block)
            out_of_memory();
        block->next = arena->blocks;
        block->size = room;
        arena->blocks = block;
        start = 0;
    }
    block->used = start + size;
    return is_clear ? block->bytes : memset(block->bytes + start, 0, size);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        out_of_memory();
    char *copy = arena_strndup(arena, text, (size_t)length);
    free(text);
    return copy;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    size_t bytes;

    if (items && count < *capacity)
        return items;
    *capacity = count ? count * 2 : 8;
    if (__builtin_mul_overflow(*capacity, size, &bytes))
        out_of_memory();
    void *grown = arena_alloc(arena, bytes);
    return items ? memcpy(grown, items, count * size) : grown;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &other->blocks;

    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    other->blocks = NULL;
}

bool string_list_has(const string_list *list, const char *text)
{
    VEC_EACH (each, list)
        if (!strcmp(*each, text))
            return true;
    return false;
}

bool string_list_equal(const string_list *one, const string_list *other)
{
    if (one->count != other->count)
        return false;
    for (size_t i = 0; i < one->count; i++)
        if (strcmp(one->items[i], other->items[i]) != 0)
            return false;
    return true;
}

string_list string_list_copy(struct arena *arena, const string_list *list)
{
    string_list copy = {0};

    VEC_EACH (text, list)
        VEC_PUSH(arena, &copy, arena_strdup(arena, *text));
    return copy;
}

string_list string_list_split(struct arena *arena, const char *bytes, size_t length)
{
    string_list texts = {0};

    for (size_t at = 0; bytes && at < length; at += strlen(bytes + at) + 1)
        VEC_PUSH(arena, &texts, bytes + at);
    return texts;
}
