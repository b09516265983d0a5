/* The part of Python's marshal format that profiles use: numbers, text, tuples and dictionaries, from Python 2.5 on. */
#pragma once

#include "util/arena.h"
#include "util/bytes.h"

enum {
    MARSHAL_MOST_VALUES = 1 << 23
};

struct marshal_value {
    enum marshal_type {
        MARSHAL_CONSTANT, /* None, True or False */
        MARSHAL_NUMBER,
        MARSHAL_TEXT,
        MARSHAL_TUPLE,
        MARSHAL_DICT, /* its items are a key, its value, the next key and so on */
    } type;
    uint32_t count; /* of items */
    union {
        double number;
        const char *text;
        const struct marshal_value *first;
    };
    const struct marshal_value *next; /* in the tuple or dictionary that holds it */
};

enum marshal_status {
    MARSHAL_READ,
    MARSHAL_DAMAGED,
    MARSHAL_TOO_LARGE,
    MARSHAL_HAS_CODE, /* a code object, whose layout depends on the release that wrote it */
};

/* Reads one value into the arena. Containers can share items, and a damaged one can hold itself. */
enum marshal_status marshal_read(struct cursor *bytes, struct arena *arena, const struct marshal_value **value);
