/* Memory that is released all at once, and growing arrays that live in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Ready for use when zeroed. Running out of memory ends the process with EXIT_FAULT. */
struct arena {
    struct arena_block *blocks;
};

/* Returns zeroed memory, aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
/* Copies exactly `length` bytes and adds a NUL. */
char *arena_strndup(struct arena *arena, const char *text, size_t length)
    __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
void arena_free(struct arena *arena);
/* Hands all of `other`'s memory to `arena`, and leaves `other` empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* An array that is empty when zeroed. VEC_PUSH may move its items. */
#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define VEC_PUSH(arena, vec, ...)                                                        \
    do {                                                                                 \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                 \
        (vec)->items = arena_grow((arena), (vec)->items, (vec)->count, &(vec)->capacity, \
                                  sizeof(__typeof__(pushed_)));                          \
        (vec)->items[(vec)->count++] = pushed_;                                          \
    } while (0)

/* Declares `item` as a pointer to each element in turn. The body must not push to `vec`. */
#define VEC_EACH(item, vec)                                \
    for (__typeof__((vec)->items + 0) item = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef VEC(const char *) string_list;

bool string_list_has(const string_list *list, const char *text);
bool string_list_equal(const string_list *one, const string_list *other);

/* Copies the texts too. */
string_list string_list_copy(struct arena *arena, const string_list *list);

/* The texts between NULs, which point into `bytes`. That ends with a NUL, or is NULL for none. */
string_list string_list_split(struct arena *arena, const char *bytes, size_t length);

/* For VEC_PUSH: returns the items, with room for one more. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));
