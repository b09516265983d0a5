#include "util/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "util/alloc.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    /* Fibonacci hashing: the top bits of the product depend on every bit of the key. */
    return (key * 0x9e3779b97f4a7c15U) >> (__builtin_clzll(map->capacity) + 1);
}

/* The key's slot, or the free one where it belongs. */
static struct map_slot *find(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->slots[index].value && map->slots[index].key != key) index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = alloc_zeroed(map->capacity, sizeof *map->slots);
    MAP_EACH (slot, &old) *find(map, slot->key) = *slot;
    free(old.slots);
}

uintptr_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->count) __builtin_prefetch(&map->slots[home_of(map, key)]);
}

void *map_get_pointer(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->pointer : NULL;
}

void map_put(struct map *map, uint64_t key, uintptr_t value)
{
    if (2 * map->count >= map->capacity) grow(map);
    struct map_slot *slot = find(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){.key = key, .value = value};
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
    map_put(map, key, (uintptr_t)pointer);
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key)) return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find(map, key) - map->slots);
    /* Pull back each later entry whose probe path crosses the hole. */
    for (size_t next = (hole + 1) & mask; map->slots[next].value; next = (next + 1) & mask) {
        if (((next - home_of(map, map->slots[next].key)) & mask) < ((next - hole) & mask)) continue;
        map->slots[hole] = map->slots[next];
        hole = next;
    }
    map->slots[hole].value = 0;
    map->count--;
}

struct map_slot *map_next(const struct map *map, struct map_slot *after)
{
    for (size_t index = after ? (size_t)(after - map->slots) + 1 : 0; index < map->capacity; index++)
        if (map->slots[index].value) return &map->slots[index];
    return NULL;
}

void map_clear(struct map *map)
{
    if (map->count) memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

uint64_t map_hash(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}
