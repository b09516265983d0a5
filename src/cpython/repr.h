/*
 * Short reprs of the values that can be read without running code: numbers, strings, bytes, None, the built-in
 * containers and NumPy's scalars. Anything else is `<type at 0xaddress>`, and what is unreadable is `?`.
 */
#pragma once

#include "cpython/objects.h"

struct repr_style {
    size_t budget;      /* characters */
    bool shows_secrets; /* otherwise what a secret's name leads to is masked, as is the password in a URL */
};

/*
 * A heap string of at most `budget` characters, or 3. If it was cut, it ends in "...". `name` is the string object that
 * names the value, or 0.
 */
char *repr_of(struct object_reader reader, uint64_t name, uint64_t object, struct repr_style style);
/* Whether the value that goes by this name is not to be shown. */
bool repr_masks(struct object_reader reader, uint64_t name, struct repr_style style);
