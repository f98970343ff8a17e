#include "lib/base/map.h"

struct map_slot {
    struct bytes key;
    uint32_t hash; /* never 0 in a used slot */
    uint32_t value;
};

static uint32_t hash_key(struct bytes key) {
    return (uint32_t)bytes_hash(key) | 1U << 31;
}

static struct map_slot *find_slot(const struct map *map, struct bytes key, uint32_t hash) {
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->hash || (slot->hash == hash && bytes_equal(slot->key, key)))
            return slot;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = ARENA_NEW(map->arena, struct map_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].hash)
            *find_slot(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
}

uint32_t map_get(const struct map *map, struct bytes key) {
    if (!map->count)
        return MAP_ABSENT;
    const struct map_slot *slot = find_slot(map, key, hash_key(key));
    return slot->hash ? slot->value : MAP_ABSENT;
}

bool map_has(const struct map *map, struct bytes key) {
    return map->count && find_slot(map, key, hash_key(key))->hash;
}

uint32_t *map_at(struct map *map, struct bytes key, uint32_t initial) {
    if (map->count * 2 >= map->capacity)
        grow(map);
    uint32_t hash = hash_key(key);
    struct map_slot *slot = find_slot(map, key, hash);
    if (!slot->hash) {
        *slot = (struct map_slot){key, hash, initial};
        map->count++;
    }
    return &slot->value;
}

bool map_add(struct map *map, struct bytes key) {
    size_t before = map->count;
    map_at(map, key, 0);
    return map->count != before;
}
