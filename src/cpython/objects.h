/* Reading Python objects. Any of them may be garbage, or change while it is read. */
#pragma once

#include "cpython/object_reader.h"
#include "util/bytes.h"

enum {
    OBJECT_LONGEST_NAME = 256, /* characters that are read of the name of a thread, a task or a variable */
    INTEGER_DIGIT_BITS = 30,
    INTEGER_MOST_DIGITS = 64
};

struct integer {
    bool negative;
    uint64_t count; /* above INTEGER_MOST_DIGITS, none is read */
    uint32_t digits[INTEGER_MOST_DIGITS];
};

/* The first word after the header. */
uint64_t object_body(struct object_reader reader, uint64_t object);
bool object_read_integer(struct object_reader reader, uint64_t object, struct integer *integer);
/* The low 64 bits of an integer that is not negative, and 0 for anything else. */
uint64_t object_unsigned(struct object_reader reader, uint64_t object);

bool object_type_is(struct object_reader reader, uint64_t object, const char *type_name);
/* The same, given the type and not an instance. */
bool object_type_named(struct object_reader reader, uint64_t type, const char *type_name);

/* Both append at most `limit` elements, and leave `out` as it was if the object is of another type or unreadable. */
bool object_append_bytes(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out);
/* A name, as UTF-8. Bytes that Python could not decode in a path become those bytes again. */
bool object_append_name(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out);
bool object_name_equals(struct object_reader reader, uint64_t object, const char *ascii);
