/*
 * The agents' hash table, with open addressing and linear probing. Unlike util/map.h it survives a lack of memory, and
 * can do without malloc. It is all inline, because the hooks use it on every call and every allocation.
 *
 * The user defines the slot, and compares keys inside HASH_TABLE_PROBE. A slot is free if its first eight bytes (or
 * all of a smaller slot) are zero.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HASH_TABLE_INLINE static inline __attribute__((always_inline))

/* All zeros is an empty table. */
struct hash_table {
    void *slots;
    size_t count, capacity;
    unsigned bits; /* log2 of the capacity */
};

/* Make it static and const, so that the compiler can inline `key`. */
struct hash_table_type {
    size_t slot_size;
    uint64_t (*key)(const void *slot); /* need not be unique, nor well mixed */
    unsigned least_bits, most_percent; /* the first capacity, and how full the table gets before it doubles */
    void *(*map)(size_t size);         /* zeroed memory; if these two are NULL, calloc() and free() are used */
    void (*unmap)(void *slots, size_t size);
};

/* Adds a word to a running hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0xff51afd7ed558ccd);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* An index into a table or cache of 2^bits entries. */
static inline size_t hash_slot(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (-bits & 63);
}

HASH_TABLE_INLINE bool hash_slot_is_used(const void *slot, size_t size)
{
    uint64_t head = 0;
    memcpy(&head, slot, size < sizeof head ? size : sizeof head);
    return head != 0;
}

/* Points the variable `slot` at each used slot that may hold `key`. */
#define HASH_TABLE_PROBE(slot, table, key)                                                                    \
    for (size_t i_ = hash_slot(key, (table)->bits);                                                           \
         (table)->slots && hash_slot_is_used((slot) = (__typeof__(slot))(table)->slots + i_, sizeof *(slot)); \
         i_ = (i_ + 1) & ((table)->capacity - 1))

HASH_TABLE_INLINE void *hash_table_at(const struct hash_table *table, const struct hash_table_type *type, size_t index)
{
    return (char *)table->slots + (index & (table->capacity - 1)) * type->slot_size;
}

/* Copies `slot` into the table, which must have room: see hash_table_reserve(). */
HASH_TABLE_INLINE void hash_table_insert(struct hash_table *table, const struct hash_table_type *type, const void *slot)
{
    size_t i = hash_slot(type->key(slot), table->bits);
    while (hash_slot_is_used(hash_table_at(table, type, i), type->slot_size)) i++;
    memcpy(hash_table_at(table, type, i), slot, type->slot_size);
    table->count++;
}

/* Later slots move up into the gap, if it would otherwise cut them off from where their probe starts. */
HASH_TABLE_INLINE void hash_table_remove(struct hash_table *table, const struct hash_table_type *type, void *slot)
{
    size_t mask = table->capacity - 1, gap = (size_t)((char *)slot - (char *)table->slots) / type->slot_size;
    for (size_t i = gap + 1; hash_slot_is_used(slot = hash_table_at(table, type, i), type->slot_size); i++) {
        if (((i - hash_slot(type->key(slot), table->bits)) & mask) < i - gap) continue;
        memcpy(hash_table_at(table, type, gap), slot, type->slot_size);
        gap = i;
    }
    memset(hash_table_at(table, type, gap), 0, type->slot_size);
    table->count--;
}

/* Leaves the table empty. */
HASH_TABLE_INLINE void hash_table_deinit(struct hash_table *table, const struct hash_table_type *type)
{
    type->unmap ? type->unmap(table->slots, table->capacity * type->slot_size) : free(table->slots);
    *table = (struct hash_table){0};
}

/* Without memory, this and hash_table_reserve() return false and leave the table as it was. */
static inline bool hash_table_resize(struct hash_table *table, const struct hash_table_type *type, unsigned bits)
{
    struct hash_table new = {.capacity = (size_t)1 << bits, .bits = bits};
    new.slots = type->map ? type->map(new.capacity * type->slot_size) : calloc(new.capacity, type->slot_size);
    if (!new.slots) return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (hash_slot_is_used(hash_table_at(table, type, i), type->slot_size))
            hash_table_insert(&new, type, hash_table_at(table, type, i));
    hash_table_deinit(table, type);
    *table = new;
    return true;
}

/* Makes room for one more slot. */
HASH_TABLE_INLINE bool hash_table_reserve(struct hash_table *table, const struct hash_table_type *type)
{
    return 100 * table->count < type->most_percent * table->capacity ||
           hash_table_resize(table, type, table->bits ? table->bits + 1 : type->least_bits);
}
