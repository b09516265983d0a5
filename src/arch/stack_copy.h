/* A copy of a thread's stack, from its stack pointer upwards. */
#pragma once

#include <string.h>

#include "arch/cpu.h"

struct stack_copy {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of the first byte, at or a little below the stack pointer */
};

/* Leaves `word` alone if the copy lacks it. */
static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    if (stack->size < sizeof *word || address - stack->address > stack->size - sizeof *word) return false;
    memcpy(word, stack->bytes + (address - stack->address), sizeof *word);
    return true;
}

/* An epilogue's rules still name the slots that it has popped, which the copy may lack. The register has the value. */
static inline bool stack_copy_is_popped(const struct stack_copy *stack, uint64_t sp, uint64_t slot)
{
    return slot < stack->address && sp - slot <= cpu_red_zone;
}
