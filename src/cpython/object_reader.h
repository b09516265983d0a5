/* What it takes to read a Python object, and to check its type by the flags. */
#pragma once

#include "cpython/memory.h"
#include "pyprof/layout.h"

struct object_reader {
    const struct layout *layout;
    struct memory *memory;
};

enum type_flag {
    TYPE_IS_HEAP = 1 << 9,
    TYPE_IS_LONG = 1 << 24,
    TYPE_IS_LIST = 1 << 25,
    TYPE_IS_TUPLE = 1 << 26,
    TYPE_IS_BYTES = 1 << 27,
    TYPE_IS_UNICODE = 1 << 28,
    TYPE_IS_DICT = 1 << 29,
};

static inline bool object_has_flag(struct object_reader reader, uint64_t object, enum type_flag flag)
{
    uint64_t type = memory_word(reader.memory, object, reader.layout->object_type);
    return memory_word(reader.memory, type, reader.layout->type_flags) & flag;
}
