/* A hash map from three words to a function. Unlike util/map.h it survives a lack of memory. All zeros is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct table_key {
    uint64_t name, file;
    int32_t line;
};

struct table_slot {
    uint64_t name, file;
    int32_t line;
    uint32_t function; /* 0 in a free slot */
};

struct table {
    struct table_slot *slots;
    uint32_t count, capacity;
};

/* Returns 0 for a missing key. */
uint32_t table_get(const struct table *table, struct table_key key);
/* The key must be new. */
bool table_put(struct table *table, struct table_key key, uint32_t function);
/* Leaves it empty. */
void table_deinit(struct table *table);
