/* Reading Python objects. Any of them may be garbage, or change while it is read. */
#pragma once

#include "cpython/memory.h"
#include "pyprof/layout.h"
#include "util/vec.h"

struct object_reader {
    const struct layout *layout;
    struct memory *memory;
};

typedef VEC(uint8_t) byte_buffer;

bool object_type_is(struct object_reader reader, uint64_t object, const char *type_name);

/* Both append at most `limit` elements, and leave `out` as it was if the object is of another type or unreadable. */
bool object_append_bytes(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out);
/* A name, as UTF-8. Bytes that Python could not decode in a path become those bytes again. */
bool object_append_name(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out);
bool object_name_equals(struct object_reader reader, uint64_t object, const char *ascii);
