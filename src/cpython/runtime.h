/* Finding a CPython runtime in a binary, by its contents. */
#pragma once

#include "binary/binary.h"
#include "cpython/memory.h"
#include "pyprof/runtime.h"
#include "util/error.h"

enum runtime_search {
    RUNTIME_ABSENT,
    RUNTIME_FOUND,
    RUNTIME_REFUSED, /* it is CPython, but not one that can be read; the error says why */
};

/* With `hidden_too`, also looks for an interpreter that exports nothing, which is slower. */
enum runtime_search runtime_find(struct runtime *runtime, struct binary *file, uint64_t bias, bool hidden_too,
                                 struct memory *memory, struct error *error);
/* The same in the memory of a living process. */
enum runtime_search runtime_find_live(struct runtime *runtime, struct binary *file, uint64_t bias, bool hidden_too,
                                      process_id pid, struct error *error);
