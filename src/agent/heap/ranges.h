/* The recorded mappings that are live. Unlike a block, one can be given back in parts. All of it needs the lock. */
#pragma once

#include "agent/heap/pages.h"

struct range {
    uint64_t address, size;
    uint64_t weight; /* the bytes that the totals hold for it */
    uint32_t site;
    bool is_fresh; /* it has never been measured */
};

/* As blocks_open() and blocks_close(). */
void ranges_open(void);
void ranges_close(void);

/* It must overlap no other. Fails without memory. */
bool ranges_add(const struct range *range);
bool ranges_overlap(uint64_t start, uint64_t end);
/* `visit` may change weights. */
void ranges_each(void (*visit)(struct range *range));

struct piece {
    uint64_t weight;    /* by how much the weights of the ranges fell */
    uint64_t unweighed; /* what it weighed beyond that */
    int32_t count;      /* by how many the ranges fell: 1, 0, or -1 if it came from the middle of one */
    uint32_t site;
};

/*
 * Removes one piece that lies between `start` and `end`; call it until it returns false. `weigh` measures the piece,
 * and what is left of its range keeps the remaining weight.
 */
bool ranges_cut(uint64_t start, uint64_t end, uint64_t (*weigh)(const struct range *piece), struct piece *piece);
