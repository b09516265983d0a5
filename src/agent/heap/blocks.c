#include "agent/heap/blocks.h"

enum {
    SHRINK_RATIO = 32 /* the table is halved when it has more slots than this for each block */
};

_Atomic uint8_t blocks_filter[1 << BLOCKS_FILTER_BITS];
static struct hash_table live;

static uint64_t key_of(const void *block)
{
    return ((const struct block *)block)->address;
}

static const struct hash_table_type table_type = {sizeof(struct block), key_of,    .least_bits = 12,
                                                  .most_percent = 66,   pages_map, pages_unmap};

void blocks_open(void)
{
    live = (struct hash_table){0};
    pages_clear((void *)blocks_filter, sizeof blocks_filter);
}

void blocks_close(void)
{
    hash_table_deinit(&live, &table_type);
    blocks_open();
}

static void count_in_filter(uint64_t address, int change)
{
    _Atomic uint8_t *counter = &blocks_filter[hash_slot(address, BLOCKS_FILTER_BITS)];
    uint8_t count = atomic_load_explicit(counter, memory_order_relaxed);
    if (count != UINT8_MAX) atomic_store_explicit(counter, (uint8_t)(count + change), memory_order_relaxed);
}

bool blocks_add(const struct block *block)
{
    if (!hash_table_reserve(&live, &table_type)) return false;
    hash_table_insert(&live, &table_type, block);
    count_in_filter(block->address, 1);
    return true;
}

bool blocks_remove(uint64_t address, struct block *removed)
{
    if (!blocks_may_hold(address)) return false;
    struct block *slot;
    HASH_TABLE_PROBE (slot, &live, address) {
        if (slot->address != address) continue;
        *removed = *slot;
        hash_table_remove(&live, &table_type, slot);
        count_in_filter(address, -1);
        if (live.bits > table_type.least_bits && live.count < live.capacity / SHRINK_RATIO)
            hash_table_resize(&live, &table_type, live.bits - 1);
        return true;
    }
    return false;
}

void blocks_each(void (*visit)(const struct block *block))
{
    const struct block *slots = live.slots;
    for (size_t i = 0; i < live.capacity; i++)
        if (slots[i].address) visit(&slots[i]);
}
