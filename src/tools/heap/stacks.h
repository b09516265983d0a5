/* Reads one process's records as they are added, and names the stack of each site. The records are not trusted. */
#pragma once

#include "resolve/stack_builder.h"
#include "tools/heap/pools.h"

struct named_site {
    uint32_t id; /* of its record, which is known to be as large as a site */
    uint32_t stack;
    int32_t tid;
    bool overflow;
    struct heap_pool *pool; /* whose mappings these are, or NULL */
};

struct heap_stacks {
    struct stack_builder *builder;
    struct module_set *modules;
    struct heap_pools *pools;
    process_id pid;
    enum eval_style style;
    uint64_t interpreter_code;
    const struct heap_body *body;
    size_t body_size;

    VEC(struct named_site) sites;
    bool damaged; /* a record was invalid, so the rest are not read */

    uint32_t next;
    struct map spaces, code_keys, natives, pythons; /* by id */
    struct arena nodes;
    VEC(uint64_t) record, snapshot;
};

/* Set the first group of members, and leave the rest zero. */
void heap_stacks_deinit(struct heap_stacks *stacks);

/* Reads at most so many new records. Returns whether there are more. */
bool heap_stacks_read(struct heap_stacks *stacks, size_t most);
