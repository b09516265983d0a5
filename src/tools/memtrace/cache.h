/* A simulated cache, as Cachegrind's: set-associative, least recently used, and filled by writes too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct cache_geometry {
    uint64_t size, ways, line;
};

struct cache {
    uint64_t *tags; /* each set's, the most recently used first; 0 in a free way */
    uint64_t set_mask, ways;
    int line_bits;
};

bool cache_geometry_check(struct cache_geometry geometry, struct error *error);

/* The geometry must have passed the check. */
void cache_init(struct cache *cache, struct cache_geometry geometry);
void cache_deinit(struct cache *cache);

/* Whether any of the bytes missed. Different address spaces share no line. */
bool cache_misses(struct cache *cache, uint32_t space, uint64_t address, uint32_t size);
