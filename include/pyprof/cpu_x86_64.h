/* The constants of x86-64. pyprof/registers.h picks one such file. */
#pragma once

#define CPU_NAME "x86-64"

enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    REGISTER_LINK = REGISTER_COUNT, /* where a call leaves the return address: in no register */
};

enum {
    CPU_LONGEST_INSTRUCTION = 15,
    CPU_INSTRUCTION_ALIGNMENT = 1,
    CPU_CALL_PUSHES = 8, /* so the CFA lies this far above the stack pointer on entry to a function */
    CPU_MOST_PRESERVED = 7,
};

/* The parts of pyprof that a port may lack. The meson files leave out the same. */
enum {
    CPU_HAS_HEAP_AGENT = 1,
    CPU_HAS_INSTRUCTION_KINDS = 1,
    CPU_HAS_VALGRIND_TOOL = 1,
};
