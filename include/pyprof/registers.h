/* A thread's registers, by their DWARF numbers. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#include "pyprof/cpu_x86_64.h"
#elif defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#include "pyprof/cpu_aarch64.h"
#else
#error "pyprof has no port to this CPU"
#endif

#define REGISTER_BIT(number) ((uint64_t)1 << (number))

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* one bit for each. A sleeping thread gives only the stack pointer and the program counter. */
};
