/*
 * Hooks on the allocators that libraries bring with them. Such a pool maps far more than it hands out and keeps what is
 * freed, so its mappings say little of the program. Where its entry points are found, its blocks are recorded like
 * those of malloc, and its mappings are left out. Only pointers are replaced, never code.
 */
#pragma once

#include "agent/heap/loaded_file.h"
#include "agent/heap/native.h"

/* These take the loader's locks. The first passes each loaded library that may have a pool to `hook_with_lock`. */
void pools_hook_loaded(void (*hook_with_lock)(const struct loaded_file *file));
void pools_unhook(void);

/* The rest need the agent's lock. This one lists the hooked libraries in an empty body. */
void pools_open(void);
/* For a library whose code has begun to run. Returns whether it has a pool that is hooked, now or from before. */
bool pools_hook(const struct loaded_file *file);
/* A bit for each library with a hooked pool that has a frame on the stack. */
uint32_t pools_on_stack(const struct backtrace *natives);

/* A pointer to one of a pool's functions. */
struct pool_slot {
    uint64_t address, original, hook;
};

enum {
    POOL_MOST_SLOTS = 12
};

/*
 * Each fills in the slots of one kind of pool, and returns their number, or 0 unless it found them all. Its hooks can
 * be called from then on. Functions that free come first, so that no block is recorded whose release would be missed.
 */
size_t pool_arrow_find(const struct loaded_file *file, struct pool_slot *slots);
size_t pool_polars_find(const struct loaded_file *file, struct pool_slot *slots);
/* Whether the file is worth that search. It reads nothing that relocation changes. */
bool pool_arrow_is_in(const struct loaded_file *file);
bool pool_polars_is_in(const struct loaded_file *file);
