/* One thread's calling-context tree. Its nodes are in shared memory; the index that finds them is private. */
#pragma once

#include "agent/hash_table.h"

struct tree {
    uint32_t root;
    uint32_t truncated;           /* the root's CALLS_TRUNCATED child, made up front so that it always exists */
    uint32_t suspended;           /* likewise, its CALLS_SUSPENDED child */
    uint32_t next_node, end_node; /* taken from the shared pool in batches, so that threads share no cache lines */
    struct hash_table index;
};

/* `thread` is the number of its struct calls_thread. Returns false if there is no room. */
bool tree_init(struct tree *tree, uint32_t thread);
/* The nodes stay. */
void tree_deinit(struct tree *tree);

/* The node for `function` under `parent`. Returns 0 if it is new and the pool has given out `ceiling` nodes. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t function, uint32_t ceiling);
