/* The contents of str and bytes objects. It allocates nothing and needs libc only: the agents compile it too. */
#pragma once

#include "cpython/object_reader.h"

enum {
    STRING_LONGEST_CHARACTER = 4 /* bytes of UTF-8 */
};

/* Where the characters are. A width of 0 stands for bytes, which are copied as they are. */
struct characters {
    uint64_t address, count;
    unsigned width;
};

/* Both return false for an object of another type. A name is a str, or in Python 2 a unicode too. */
bool strings_locate_bytes(struct object_reader reader, uint64_t object, struct characters *found);
bool strings_locate_name(struct object_reader reader, uint64_t object, struct characters *found);

/*
 * Writes as many characters as surely fit in *size bytes, in UTF-8, and sets *size to what they took. Bytes that Python
 * could not decode in a path become those bytes again. Returns false if they are unreadable.
 */
bool strings_copy(struct memory *memory, struct characters characters, uint8_t *buffer, size_t *size);
