/* What kind of work a sample interrupted. One file for each CPU implements this; docs/compiled.md has the method. */
#pragma once

#include "arch/cpu.h"

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_VECTOR,
    INSTRUCTION_SCALAR,
    INSTRUCTION_MEMORY,
};

/* How many bytes of code to pass on each side of the address. */
enum {
    INSTRUCTION_CONTEXT = 128
};

/* The kind of the instruction that took the time, given that an interrupt came just before `address`. */
enum instruction_kind instruction_kind_interrupted(struct cpu_code code, uint64_t address);
