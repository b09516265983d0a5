/* How the decoders of all CPUs describe an instruction. */
#pragma once

#include "arch/cpu.h"

static inline struct cpu_instruction effect(enum cpu_operation operation, uint8_t to, uint8_t from, int64_t offset)
{
    return (struct cpu_instruction){.operation = operation, .to = to, .from = from, .offset = (int32_t)offset};
}

static inline struct cpu_instruction plain(enum cpu_operation operation)
{
    return effect(operation, CPU_NO_REGISTER, CPU_NO_REGISTER, 0);
}

/* Gives the register a value that is not tracked. */
static inline struct cpu_instruction overwrite(uint8_t to)
{
    return effect(CPU_SET, to, CPU_NO_REGISTER, 0);
}
