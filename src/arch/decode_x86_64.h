/* Decoding x86-64 with Zydis. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/cpu.h"

struct decoded {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* in Intel's order: the destination first */
};

/* Decodes the instruction at `offset` in the code, with no more than `most_operands`, since each takes time. */
bool decode_x86_64(struct cpu_code code, size_t offset, uint8_t most_operands, struct decoded *decoded);
