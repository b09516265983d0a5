/* The recorded mappings that are live. Unlike a block, one can be given back in parts. All of it needs the lock. */
#pragma once

#include "agent/heap/blocks.h"

/* As blocks_open() and blocks_close(). */
void ranges_open(void);
void ranges_close(void);

/* It must overlap no other. Fails without memory. */
bool ranges_add(const struct block *range);

/*
 * Removes one piece that lies between `start` and `end`; call it until it returns false. The piece's count is by how
 * many the ranges fell: 1, 0, or -1 if it came from the middle of one.
 */
struct piece {
    uint64_t bytes;
    int32_t count;
    uint32_t site;
};
bool ranges_cut(uint64_t start, uint64_t end, struct piece *piece);
