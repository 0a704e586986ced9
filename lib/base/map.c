#include "lib/base/map.h"

#include <stdint.h>
#include <string.h>

struct map_slot {
    const char *key; /* NULL if the slot is free */
    const void *value;
};

static bool is_key(const struct map_slot *slot, const char *key, size_t length)
{
    return !strncmp(slot->key, key, length) && !slot->key[length];
}

/* The key's slot, or the free one where it would go. At most half of the slots are in use. */
static struct map_slot *find(const struct map *map, const char *key, size_t length)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < length; i++)
        hash = (hash + (unsigned char)key[i]) * 0x9e3779b97f4a7c15;
    size_t index = (size_t)(hash >> 32) & (map->capacity - 1);
    while (map->slots[index].key && !is_key(&map->slots[index], key, length))
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static void grow(struct map *map, struct arena *arena)
{
    struct map old = *map;

    map->capacity = old.capacity ? old.capacity * 4 : 16;
    map->slots = arena_alloc(arena, map->capacity * sizeof(*map->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find(map, old.slots[i].key, strlen(old.slots[i].key)) = old.slots[i];
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? (void *)find(map, key, strlen(key))->value : NULL;
}

void map_put(struct map *map, struct arena *arena, const char *key, const void *value)
{
    if (map->count >= map->capacity / 2)
        grow(map, arena);
    struct map_slot *slot = find(map, key, strlen(key));
    map->count += !slot->key;
    *slot = (struct map_slot){key, value};
}

bool map_add(struct map *map, struct arena *arena, const char *key)
{
    if (map_get(map, key))
        return false;
    const char *copy = arena_strdup(arena, key);
    map_put(map, arena, copy, copy);
    return true;
}

bool map_has_folder_of(const struct map *map, const char *path)
{
    for (size_t length = 1; map->count && path[length - 1]; length++)
        if ((length == 1 || path[length] == '/' || !path[length]) && find(map, path, length)->key)
            return true;
    return false;
}
