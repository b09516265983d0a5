/* Reading the members of tuples, lists and sets. The caller has checked the type. */
#pragma once

#include "cpython/objects.h"

struct sequence {
    struct object_reader reader;
    uint64_t items, index, count;
    bool is_set; /* its slots hold a hash too, and may be empty */
};

struct sequence sequence_of_tuple(struct object_reader reader, uint64_t tuple);
struct sequence sequence_of_list(struct object_reader reader, uint64_t list);
struct sequence sequence_of_set(struct object_reader reader, uint64_t set);

/* Returns false at the end, at an unreadable slot, and after millions of slots. */
bool sequence_next(struct sequence *sequence, uint64_t *member);
