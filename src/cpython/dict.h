/* Reading dicts, and the attributes of instances. An object's address of 0 stands for none. */
#pragma once

#include "cpython/objects.h"

struct dict_item {
    uint64_t key, value;
    uint64_t hash; /* 0 where the dict keeps none, which is only for string keys */
};

struct dict_iterator {
    struct object_reader reader;
    uint64_t entries, values; /* with `values`, the entries hold keys alone */
    uint64_t index, count;
    bool hashed;
};

struct dict_iterator dict_iterate(struct object_reader reader, uint64_t dict);
bool dict_next(struct dict_iterator *iterator, struct dict_item *item);

uint64_t dict_get(struct object_reader reader, uint64_t dict, const char *key);
/* An attribute that the object itself holds: a module's global, or an instance's field. */
uint64_t dict_get_attribute(struct object_reader reader, uint64_t object, const char *name);
