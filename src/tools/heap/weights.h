/* From the totals that an agent has kept to a profile's weights and its readings of live memory. */
#pragma once

#include "tools/heap/stacks.h"

#define HEAP_WEIGHTS                                                                             \
    (WEIGHT_BIT(WEIGHT_ALLOCATED) | WEIGHT_BIT(WEIGHT_ALLOCATIONS) | WEIGHT_BIT(WEIGHT_PEAK) |   \
     WEIGHT_BIT(WEIGHT_LEAKED) | WEIGHT_BIT(WEIGHT_LEAKED_BLOCKS) | WEIGHT_BIT(WEIGHT_UNFREED) | \
     WEIGHT_BIT(WEIGHT_GROWING))

/* When the agent was in the process, in nanoseconds since the recording began. */
struct heap_interval {
    uint64_t start, end;
};

/* What the weights do not show. */
struct heap_sums {
    uint64_t overflow;    /* allocations that had no room for their stack */
    uint64_t held;        /* bytes in use at the end, leaked or not */
    uint64_t short_lived; /* of those, the ones that were about to be freed or lay in a free list */
    uint64_t untouched;   /* bytes of very large blocks, which are not among them */
};

/* Adds every site that has been read to `process`, and to `sums`. */
void heap_weights_add(const struct heap_stacks *stacks, uint32_t process, struct heap_interval interval,
                      struct heap_sums *sums);
