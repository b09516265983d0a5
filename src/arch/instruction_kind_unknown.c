/* For a CPU that Zydis does not decode. */
#include "arch/instruction_kind.h"

enum instruction_kind instruction_kind_interrupted(struct cpu_code code, uint64_t address)
{
    (void)code;
    (void)address;
    return INSTRUCTION_OTHER;
}
