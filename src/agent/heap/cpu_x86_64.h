#pragma once

#include <elf.h>

/* The caller of the function that this stands in. It makes that function keep a frame pointer. */
#define CPU_CALLER()                                                                           \
    ((struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
                     *(const uint64_t *)__builtin_frame_address(0)})

/* The relocations that store a function's address: for calls, for loads, and in data. */
enum {
    CPU_RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    CPU_RELOCATION_LOAD = R_X86_64_GLOB_DAT,
    CPU_RELOCATION_DATA = R_X86_64_64,
};
