/* Libraries that have an allocator of their own, whose blocks the agent does not see. */
#pragma once

#include "profile/profile.h"
#include "pyprof/linux/heap.h"
#include "unwind/address_space.h"

struct heap_pool {
    struct module *module;
    const char *allocator; /* such as "jemalloc" */
    bool is_hidden;        /* in some process, the agent had no hooks on it */
    bool predates_agent;   /* there it was loaded before the attach, and may have had mappings */
    uint64_t held;         /* at the end, in the mappings that were seen */
};

/* All zeros is the empty set. */
struct heap_pools {
    struct map by_module; /* each module that has been searched */
    VEC(struct heap_pool *) found;
};

void heap_pools_deinit(struct heap_pools *pools);

/* NULL if the module has no allocator of a known kind. */
struct heap_pool *heap_pools_find(struct heap_pools *pools, struct module *module);

/* The pools of a running process, each with the addresses of its code. */
typedef VEC(struct loaded_pool {
    struct heap_pool *pool;
    struct address_range code;
}) loaded_pools;
loaded_pools heap_pools_list(struct heap_pools *pools, struct module_set *modules, process_id pid);
/* Once the agent has stopped: marks the listed pools that it did not hook. */
void heap_pools_mark_unhooked(const loaded_pools *loaded, const struct heap_body *body, uint64_t interpreter_code);

/* Adds a note for each hidden one. */
void heap_pools_note(const struct heap_pools *pools, struct profile *profile);
