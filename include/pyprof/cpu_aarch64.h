/* The constants of aarch64; cpu_x86_64.h says what they mean. */
#pragma once

#define CPU_NAME "aarch64"

enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
};

enum {
    CPU_LONGEST_INSTRUCTION = 4,
    CPU_INSTRUCTION_ALIGNMENT = 4,
    CPU_CALL_PUSHES = 0,
    CPU_MOST_PRESERVED = 11,
};

enum {
    CPU_HAS_HEAP_AGENT = 0,
    CPU_HAS_INSTRUCTION_KINDS = 0,
    CPU_HAS_VALGRIND_TOOL = 0,
};
