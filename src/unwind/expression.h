/* The DWARF expressions of call frame information, over a copied stack. */
#pragma once

#include <string.h>

#include "unwind/frame_step.h"

struct expression_input {
    const struct stack_copy *stack;
    const struct registers *registers;
    uint64_t cfa;
};

/* The value that the expression computes. */
enum step_result expression_evaluate(const Dwarf_Op *operations, size_t count, const struct expression_input *input,
                                     uint64_t *value);
/* The value at the location that the expression describes. */
enum step_result expression_load(const Dwarf_Op *operations, size_t count, const struct expression_input *input,
                                 uint64_t *value);

/* Leaves `word` alone if the copy lacks it. */
static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    if (stack->size < sizeof *word || address - stack->address > stack->size - sizeof *word) return false;
    memcpy(word, stack->bytes + (address - stack->address), sizeof *word);
    return true;
}
