/*
 * Python keeps some dead objects in free lists, and no hook sees them die. So the agent checks whether a site's small
 * objects are of such a type, and pyprof discounts as many as the type's free list can hold.
 */
#pragma once

#include "agent/heap/blocks.h"

/* It takes the loader's lock. Without `small_objects`, the rest does nothing. */
void free_lists_init(bool small_objects);

/* These need the lock. A block's type is checked when the next block is added, as it is not set before that. */
void free_lists_open(void);
void free_lists_block_added(uint64_t address, uint64_t size, uint32_t site);
void free_lists_block_removed(uint64_t address);
