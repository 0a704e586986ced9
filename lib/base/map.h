/* A hash table from texts to pointers, in an arena. Empty when zeroed. */
#pragma once

#include "lib/base/arena.h"

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, const char *key);

/* Keeps the pointer `key`, not a copy of its text. `value` is not NULL. */
void map_put(struct map *map, struct arena *arena, const char *key, const void *value);

/* For a map that serves as a set: adds a copy of `key`, and returns whether it was new. */
bool map_add(struct map *map, struct arena *arena, const char *key);

/* Whether an absolute path, or a folder above it, is a key. */
bool map_has_folder_of(const struct map *map, const char *path);
