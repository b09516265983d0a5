/* The recorded blocks that are live, by address. All of it but blocks_may_hold() needs the lock. */
#pragma once

#include <stdatomic.h>

#include "agent/hash_table.h"
#include "agent/heap/pages.h"

/* For a sampled block, `bytes` and `count` include the unsampled blocks that it represents. */
struct block {
    uint64_t address, bytes;
    uint32_t count, site;
};

enum {
    BLOCKS_FILTER_BITS = 17
};
/* A counting filter: the number of blocks with each hash. A count that reaches its limit is never decremented. */
extern _Atomic uint8_t blocks_filter[1 << BLOCKS_FILTER_BITS] __attribute__((visibility("hidden")));

/* Lets most calls of free() skip the lock when few blocks are recorded. */
static inline bool blocks_may_hold(uint64_t address)
{
    return atomic_load_explicit(&blocks_filter[hash_slot(address, BLOCKS_FILTER_BITS)], memory_order_relaxed);
}

/* Empties the table without unmapping it, because the child of a fork does not inherit that mapping. */
void blocks_open(void);
void blocks_close(void);

/* The address must not be in the table. Fails without memory. */
bool blocks_add(const struct block *block);
bool blocks_remove(uint64_t address, struct block *removed);
void blocks_each(void (*visit)(const struct block *block));
