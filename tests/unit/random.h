/* Seeded random numbers. */
#pragma once

#include "util/map.h"

static inline uint64_t random_word(uint64_t *seed)
{
    ++*seed;
    return map_hash(seed, sizeof *seed, 0);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_word(seed) % limit;
}
