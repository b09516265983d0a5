/* What an x86-64 instruction does to the flow of control and to the stack, as far as unwinding needs it. */
#include "arch/decode_x86_64.h"

#include "arch/decode.h"
#include "util/macros.h"

bool decode_x86_64(struct cpu_code code, size_t offset, uint8_t most_operands, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return offset < code.size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code.bytes + offset, code.size - offset,
                                                      &decoded->head)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded->head, decoded->operands,
                                                   MIN(most_operands, decoded->head.operand_count)));
}

/* The DWARF number of a general register, or of the one that it is part of. */
static uint8_t register_number(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    size_t index = (size_t)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
    return index < sizeof numbers ? numbers[index] : CPU_NO_REGISTER;
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value) : CPU_NO_REGISTER;
}

/* The register of a memory operand that is only a register plus a displacement. */
static uint8_t base_of(const ZydisDecodedOperand *operand)
{
    return operand->mem.index == ZYDIS_REGISTER_NONE ? register_number(operand->mem.base) : CPU_NO_REGISTER;
}

/* mov and lea. */
static struct cpu_instruction move(const struct decoded *decoded)
{
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    bool is_word = decoded->head.operand_width == 64;
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return effect(CPU_STORE, base_of(to), is_word ? register_of(from) : CPU_NO_REGISTER, to->mem.disp.value);
    if (!is_word) return overwrite(register_of(to));
    if (from->type != ZYDIS_OPERAND_TYPE_MEMORY) return effect(CPU_SET, register_of(to), register_of(from), 0);
    return effect(decoded->head.mnemonic == ZYDIS_MNEMONIC_LEA ? CPU_SET : CPU_LOAD, register_of(to), base_of(from),
                  from->mem.disp.value);
}

/* add, sub and `and`. */
static struct cpu_instruction arithmetic(const struct decoded *decoded)
{
    uint8_t to = register_of(&decoded->operands[0]);
    if (decoded->head.operand_width != 64 || decoded->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return overwrite(to);
    int64_t constant = decoded->operands[1].imm.value.s;
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_ADD) return effect(CPU_SET, to, to, constant);
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_SUB) return effect(CPU_SET, to, to, -constant);
    return to == REGISTER_SP ? effect(CPU_ALIGN, to, to, -constant) : overwrite(to);
}

static struct cpu_instruction effect_of(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *head = &decoded->head;
    uint8_t first = head->operand_count_visible ? register_of(&decoded->operands[0]) : CPU_NO_REGISTER;
    bool is_far = head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return plain(is_far ? CPU_OTHER : CPU_CALL);
    case ZYDIS_MNEMONIC_JMP: return plain(is_far ? CPU_OTHER : CPU_JUMP);
    case ZYDIS_MNEMONIC_RET: return plain(is_far || head->operand_count_visible ? CPU_TRAP : CPU_RETURN);
    case ZYDIS_MNEMONIC_IRET ... ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD2: return plain(CPU_TRAP);
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_PAUSE: return plain(CPU_NOTHING);
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ: return effect(CPU_PUSH, CPU_NO_REGISTER, first, 0);
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ: return effect(CPU_POP, first, CPU_NO_REGISTER, 0);
    case ZYDIS_MNEMONIC_ENTER: return overwrite(REGISTER_SP);
    case ZYDIS_MNEMONIC_LEAVE: return plain(CPU_LEAVE);
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_MOV: return move(decoded);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_SUB: return arithmetic(decoded);
    case ZYDIS_MNEMONIC_XCHG: return overwrite(register_of(&decoded->operands[1]));
    case ZYDIS_MNEMONIC_CMP:
        /* Only a loop that probes a large frame compares the stack pointer so, and it ends when the two are equal. */
        if (first != REGISTER_SP || decoded->operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER) return plain(CPU_OTHER);
        return effect(CPU_SET, REGISTER_SP, register_of(&decoded->operands[1]), 0);
    default:
        if (head->raw.imm[0].is_relative) return plain(CPU_BRANCH);
        bool writes = first != CPU_NO_REGISTER && decoded->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        return writes ? overwrite(first) : plain(CPU_OTHER);
    }
}

bool cpu_decode(struct cpu_code code, uint64_t address, struct cpu_instruction *instruction)
{
    struct decoded decoded;
    if (!decode_x86_64(code, address - code.address, 2, &decoded)) return false;
    const ZydisDecodedInstructionRaw *raw = &decoded.head.raw;
    *instruction = effect_of(&decoded);
    instruction->size = decoded.head.length;
    if (raw->imm[0].is_relative)
        instruction->reference = instruction->target = address + instruction->size + raw->imm[0].value.u;
    else if (decoded.head.attributes & ZYDIS_ATTRIB_IS_RELATIVE)
        instruction->reference = address + instruction->size + (uint64_t)raw->disp.value;
    else if (raw->imm[0].size >= 8 * CPU_REFERENCE_SIZE)
        instruction->reference = raw->imm[0].value.u;
    return true;
}
