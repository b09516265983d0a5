/* A thread's registers, by their DWARF numbers. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
};
#else
#error "pyprof has no port to this CPU"
#endif

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* one bit for each. A sleeping thread gives only the stack pointer and the program counter. */
};
