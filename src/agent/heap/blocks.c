#include "agent/heap/blocks.h"

enum {
    LEAST_BITS = 12,
    SPARSEST = 32 /* slots for each block */
};

_Atomic uint8_t blocks_filter[1 << BLOCKS_FILTER_BITS];

/* Open addressing with linear probing. A free slot has no address. */
static struct table {
    struct block *slots;
    size_t count, capacity;
    unsigned bits;
} live;

void blocks_open(void)
{
    live = (struct table){0};
    pages_clear((void *)blocks_filter, sizeof blocks_filter);
}

void blocks_close(void)
{
    pages_unmap(live.slots, live.capacity * sizeof *live.slots);
    blocks_open();
}

static void count_in_filter(uint64_t address, int change)
{
    _Atomic uint8_t *counter = &blocks_filter[hash_slot(address, BLOCKS_FILTER_BITS)];
    uint8_t count = atomic_load_explicit(counter, memory_order_relaxed);
    if (count != UINT8_MAX) atomic_store_explicit(counter, (uint8_t)(count + change), memory_order_relaxed);
}

/* The slot that holds the address, or else the free one where it belongs. */
static size_t find(const struct table *table, uint64_t address)
{
    size_t i = hash_slot(address, table->bits);
    while (table->slots[i].address && table->slots[i].address != address) i = (i + 1) & (table->capacity - 1);
    return i;
}

static bool resize(unsigned bits)
{
    struct table table = {.count = live.count, .capacity = (size_t)1 << bits, .bits = bits};
    table.slots = pages_map(table.capacity * sizeof *table.slots);
    if (!table.slots) return false;
    for (size_t i = 0; i < live.capacity; i++)
        if (live.slots[i].address) table.slots[find(&table, live.slots[i].address)] = live.slots[i];
    pages_unmap(live.slots, live.capacity * sizeof *live.slots);
    live = table;
    return true;
}

bool blocks_add(const struct block *block)
{
    if (live.count >= live.capacity / 3 * 2 && !resize(live.bits ? live.bits + 1 : LEAST_BITS)) return false;
    live.slots[find(&live, block->address)] = *block;
    live.count++;
    count_in_filter(block->address, 1);
    return true;
}

/* Moves up the blocks that the hole would cut off from their first choice. */
static void close_hole(size_t hole)
{
    size_t mask = live.capacity - 1;
    for (size_t i = (hole + 1) & mask; live.slots[i].address; i = (i + 1) & mask) {
        if (((i - hash_slot(live.slots[i].address, live.bits)) & mask) < ((i - hole) & mask)) continue;
        live.slots[hole] = live.slots[i];
        hole = i;
    }
    live.slots[hole].address = 0;
}

bool blocks_remove(uint64_t address, struct block *removed)
{
    if (!blocks_may_hold(address) || !live.count) return false;
    size_t i = find(&live, address);
    if (!live.slots[i].address) return false;
    *removed = live.slots[i];
    close_hole(i);
    live.count--;
    count_in_filter(address, -1);
    if (live.bits > LEAST_BITS && live.count < live.capacity / SPARSEST) resize(live.bits - 1);
    return true;
}

void blocks_each(void (*visit)(const struct block *block))
{
    for (size_t i = 0; i < live.capacity; i++)
        if (live.slots[i].address) visit(&live.slots[i]);
}
