/* The hooks report each allocation and release here. This finds the site, and updates the tables and totals. */
#pragma once

#include "agent/heap/blocks.h"
#include "agent/heap/loaded_file.h"
#include "agent/heap/python.h"
#include "agent/heap/ranges.h"
#include "agent/heap/totals.h"
#include "agent/interpreter.h"

/* All that a hook reads when it has nothing to record. */
extern struct allocations_state {
    _Atomic bool open;
    _Atomic bool initialized; /* whether the interpreter was initialised, when last checked */
    uint64_t sample_bytes;
} allocations_state __attribute__((visibility("hidden")));

extern THREAD_LOCAL uint64_t allocations_random_state __attribute__((visibility("hidden")));

/* Starts over, in an empty body. Fails without memory. */
bool allocations_open(void);
/* Returns whether no thread can touch the body any more. */
bool allocations_close(void);

void allocations_sync(void);

/* A hook checks this before it reports anything. It also notices a shutdown, a fork, or that pyprof has detached. */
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

/* A random number below `limit`, which must be below 2^32. */
static inline uint64_t allocations_random_below(uint64_t limit)
{
    if (!allocations_random_state) allocations_random_state = allocations_seed();
    allocations_random_state = allocations_random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (allocations_random_state >> 32) * limit >> 32;
}

/* Samples a block with probability size / sample_bytes. An empty block counts as one byte. */
static inline bool allocations_samples(uint64_t size)
{
    return size >= allocations_state.sample_bytes ||
           allocations_random_below(allocations_state.sample_bytes) < size + !size;
}

/* All of these preserve errno. */
void allocations_add_block(uint64_t address, uint64_t size, const struct caller *caller);
/* Call before freeing the block, because afterwards another thread can be given its address. */
struct block allocations_remove_block(uint64_t address, enum release release);
/* Undoes allocations_remove_block(), for a resize that failed. */
void allocations_restore_block(const struct block *block);

enum mapping_origin {
    MAPPING_PRIVATE, /* if the interpreter makes one, it belongs to Python's allocator */
    MAPPING_SHARED,
    MAPPING_MOVED,
};
void allocations_add_range(uint64_t address, uint64_t size, enum mapping_origin origin, const struct caller *caller);
/* As for blocks. The result has a site only if some of the range had been recorded. */
struct range allocations_remove_range(uint64_t address, uint64_t size, enum release release);
void allocations_restore_range(const struct range *range);

/* These hook a library's pool, if it has one. Give an address of running code, or a fully loaded file. */
void allocations_hook_pool_at(uint64_t code);
void allocations_hook_pool(const struct loaded_file *file);
