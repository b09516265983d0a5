/* Address ranges that may nest or overlap, each with a number. All zeros is the empty index. */
#pragma once

#include "binary/binary.h"

struct range_index {
    VEC(struct indexed_range) ranges;
};

void range_index_add(struct range_index *index, struct address_range range, size_t number);
/* Call it after the last addition, and before the first search. */
void range_index_sort(struct range_index *index);
/* The greatest number among the ranges that hold `address`. */
bool range_index_find(const struct range_index *index, uint64_t address, size_t *number);
void range_index_deinit(struct range_index *index);
