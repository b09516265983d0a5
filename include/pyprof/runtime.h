/* One CPython runtime in one process. */
#pragma once

#include "pyprof/layout.h"

/* Addresses are the process's. Those other than `interpreters` are 0 where the version or the file lacks them. */
struct runtime {
    struct layout layout;
    uint64_t interpreters; /* of the pointer to the newest interpreter */
    uint64_t gil_holder;   /* of the pointer to the thread state that holds the one GIL */
    uint64_t gil;
    uint64_t gc_collecting;
};
