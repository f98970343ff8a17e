/* A hash table from bytes to numbers, in an arena. It cannot be iterated, so no output can depend
 * on its order. Keys are borrowed. */
#pragma once

#include "lib/base/bytes.h"

struct map {
    struct arena *arena;
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

#define MAP_ABSENT UINT32_MAX

/* Returns MAP_ABSENT for an unknown key. */
uint32_t map_get(const struct map *map, struct bytes key);

bool map_has(const struct map *map, struct bytes key);

/* Returns the key's value, adding it as `initial` if it is new. Valid until the next addition. */
uint32_t *map_at(struct map *map, struct bytes key, uint32_t initial);

/* Adds `key` to a map used as a set. Returns false if it was there already. */
bool map_add(struct map *map, struct bytes key);
