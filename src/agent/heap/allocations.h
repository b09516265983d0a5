/* What the hooks report to: it finds each allocation's site, and keeps the tables and totals in step. */
#pragma once

#include "agent/agent.h"
#include "agent/heap/blocks.h"
#include "agent/heap/loaded_file.h"
#include "agent/heap/python.h"
#include "agent/heap/ranges.h"
#include "agent/heap/totals.h"

/* All that a hook reads when it has nothing to record. */
extern struct allocations_state {
    _Atomic bool open;
    _Atomic bool initialized; /* the interpreter, at the last look */
    uint64_t sample_bytes;
} allocations_state __attribute__((visibility("hidden")));

extern THREAD_LOCAL uint64_t allocations_random_state __attribute__((visibility("hidden")));

/* Starts over, in an empty body. Fails without memory. */
bool allocations_open(void);
/* Returns whether no thread can touch the body any more. */
bool allocations_close(void);

void allocations_sync(void);

/* A hook asks this before it reports anything. */
static inline bool allocations_is_recording(void)
{
    if (!atomic_load_explicit(&allocations_state.open, memory_order_acquire)) return false;
    if (agent_is_active() &&
        !python_is_initialized() != atomic_load_explicit(&allocations_state.initialized, memory_order_relaxed))
        return true;
    allocations_sync();
    return agent_is_active();
}

uint64_t allocations_seed(void);

/* A number below `limit`, which is below 2^32. */
static inline uint64_t allocations_random_below(uint64_t limit)
{
    if (!allocations_random_state) allocations_random_state = allocations_seed();
    allocations_random_state = allocations_random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (allocations_random_state >> 32) * limit >> 32;
}

/* A block below the sampling size is taken with a chance of its size in that, and one of no size like one byte. */
static inline bool allocations_samples(uint64_t size)
{
    return size >= allocations_state.sample_bytes ||
           allocations_random_below(allocations_state.sample_bytes) < size + !size;
}

/* All of these preserve errno. */
void allocations_add_block(uint64_t address, uint64_t size, const struct caller *caller);
/* Call before the allocator has the block back: from then on, another thread can be given its address. */
struct block allocations_remove_block(uint64_t address, enum release release);
/* Takes back a removal, if that found anything. */
void allocations_restore_block(const struct block *block);

enum mapping_origin {
    MAPPING_PRIVATE, /* of these, the interpreter's are its own allocator's */
    MAPPING_SHARED,
    MAPPING_MOVED,
};
void allocations_add_range(uint64_t address, uint64_t size, enum mapping_origin origin, const struct caller *caller);
/* As for blocks. The result has a site only if some of the range had been recorded. */
struct range allocations_remove_range(uint64_t address, uint64_t size, enum release release);
void allocations_restore_range(const struct range *range);

/* Both hook the pool of a library, if it has one: that of some running code, or one that has been loaded in full. */
void allocations_hook_pool_at(uint64_t code);
void allocations_hook_pool(const struct loaded_file *file);
