/* What the kernel says of this process's memory. All of it needs the lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pyprof/linux/heap.h"

/* Stores how many of `size` bytes lie in pages that are in memory or in swap. Fails if the kernel does not tell. */
bool resident_touched(uint64_t address, uint64_t size, uint64_t *touched);

/* All zeros if it cannot be read. */
struct heap_resident resident_read(void);
