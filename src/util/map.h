/* A hash map from 64-bit keys to non-zero words: numbers or pointers. All zeros is the empty map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key;
    union {
        uintptr_t value; /* 0 in a free slot */
        void *pointer;
    };
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

/* Declares `slot`, a pointer to each entry in turn. The body must not add or remove entries. */
#define MAP_EACH(slot, map) for (struct map_slot * (slot) = map_next(map, NULL); (slot); (slot) = map_next(map, slot))

/* The key for a pair of 32-bit numbers. */
#define MAP_PAIR(high, low) ((uint64_t)(uint32_t)(high) << 32 | (uint32_t)(low))

/* These return 0 or NULL for a missing key. */
uintptr_t map_get(const struct map *map, uint64_t key);
void *map_get_pointer(const struct map *map, uint64_t key);

/* Prefetches the key's slot into the CPU's cache, ahead of a look-up. */
void map_prefetch(const struct map *map, uint64_t key);

void map_put(struct map *map, uint64_t key, uintptr_t value);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
struct map_slot *map_next(const struct map *map, struct map_slot *after);

/* Empties the map and keeps its storage. */
void map_clear(struct map *map);
void map_deinit(struct map *map);

/* A key for content of any length. Chain calls through `seed` for content in several parts. */
uint64_t map_hash(const void *bytes, size_t size, uint64_t seed);
