/* What the files of the aarch64 port share. */
#pragma once

#include <string.h>

#include "arch/cpu.h"

enum {
    INSTRUCTION_SIZE = 4,
    SYSCALL_NUMBER_REGISTER = 8,
};

#define SVC 0xd4000001U  /* svc #0 */
#define MOVZ 0xd2800000U /* mov x0, #0 */
#define RET 0xd65f03c0U
#define LOAD_SYSCALL_NUMBER(number) (MOVZ | (number) << 5 | SYSCALL_NUMBER_REGISTER)

static inline bool holds_instruction(struct cpu_code code, uint64_t address)
{
    return address % INSTRUCTION_SIZE == 0 && code.size >= INSTRUCTION_SIZE &&
           address - code.address <= code.size - INSTRUCTION_SIZE;
}

/* Outside `code` it gives 0, which is a permanently undefined instruction. */
static inline uint32_t instruction_at(struct cpu_code code, uint64_t address)
{
    uint32_t word = 0;
    if (holds_instruction(code, address)) memcpy(&word, code.bytes + (address - code.address), sizeof word);
    return word;
}
