/*
 * Short reprs of the values that can be read without running code: numbers, strings, bytes, None, the built-in
 * containers and NumPy's scalars. Anything else is `<type at 0xaddress>`, and what is unreadable is `?`.
 */
#pragma once

#include "cpython/objects.h"

/* A heap string of at most `budget` characters, or 3. If it was cut, it ends in "...". */
char *repr_of(struct object_reader reader, uint64_t object, size_t budget);
