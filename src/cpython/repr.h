/*
 * Short reprs of the values that can be read without running code: numbers, strings, bytes, None, the built-in
 * containers and NumPy's scalars. Anything else is `<type at 0xaddress>`, and what is unreadable is `?`.
 */
#pragma once

#include "cpython/objects.h"

struct repr_style {
    size_t budget;      /* characters */
    bool shows_secrets; /* otherwise values with secret names are masked, as are passwords in URLs */
};

/*
 * A heap string of at most `budget` characters. If it was cut, it ends in "...", even where that exceeds the budget.
 * `name` is the string object that names the value, or 0.
 */
char *repr_of(struct object_reader reader, uint64_t name, uint64_t object, struct repr_style style);
/* Whether a value with this name must be masked. */
bool repr_masks(struct object_reader reader, uint64_t name, struct repr_style style);
