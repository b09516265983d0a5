/* The layouts of one ABI, that is, of one system on one CPU, oldest first. The build picks the system's folder. */
#pragma once

#include <stddef.h>

#include "pyprof/layout.h"

extern const struct layout_row {
    struct layout fixed;     /* its version is the first that the row serves */
    struct layout published; /* where _Py_DebugOffsets holds each of the other fields, and a few of the fixed ones */
} layout_rows[];
extern const size_t layout_row_count;
