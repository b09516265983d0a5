/* All that the heap agent knows of the CPU. A port adds a file that defines the same names. */
#pragma once

#include <stdint.h>

/* The registers of a function as they are when its callee has returned. */
struct caller {
    uint64_t pc, sp, fp;
};

#ifdef __x86_64__
#include "agent/heap/cpu_x86_64.h"
#else
#error "pyprof has no port to this CPU"
#endif
