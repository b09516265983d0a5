#pragma once

#include <elf.h>
#include <string.h>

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

/* What the instruction refers to, if it is `opcode` followed by a distance from its own end; or 0. */
static inline uint64_t cpu_relative_operand(uint64_t instruction, const char *opcode, size_t size)
{
    int32_t distance;
    if (*(const char *)instruction != *opcode || memcmp((const char *)instruction, opcode, size) != 0) return 0;
    memcpy(&distance, (const char *)instruction + size, sizeof distance);
    return instruction + size + sizeof distance + (uint64_t)distance;
}

/* The address that the instruction loads as argument 0 or 1 of a call, or 0. */
static inline uint64_t cpu_loaded_argument(uint64_t instruction, int number)
{
    return cpu_relative_operand(instruction, number ? "\x48\x8d\x35" : "\x48\x8d\x3d", 3);
}

/* The address of the pointer through which the instruction calls or jumps, or 0. */
static inline uint64_t cpu_called_slot(uint64_t instruction)
{
    return cpu_relative_operand(instruction, "\xff\x15", 2) ?: cpu_relative_operand(instruction, "\xff\x25", 2);
}
