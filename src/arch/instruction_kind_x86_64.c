#include "arch/instruction_kind.h"

#include <string.h>

#include "arch/decode_x86_64.h"
#include "util/text.h"

static bool accesses_memory(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->head.operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            decoded->operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
            return true;
    return false;
}

static bool uses_vector_register(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++) {
        if (decoded->operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        ZydisRegisterClass class = ZydisRegisterGetClass(decoded->operands[i].reg.value);
        if (class >= ZYDIS_REGCLASS_MMX && class <= ZYDIS_REGCLASS_TMM) return true;
    }
    return false;
}

/* As in mulsd and cvttsd2si, but not pminsd, where the letters mean signed doublewords. */
static bool has_one_lane(const char *mnemonic)
{
    if (mnemonic[*mnemonic == 'v'] == 'p') return false;
    return text_ends_with(mnemonic, "ss") || text_ends_with(mnemonic, "sd") || text_ends_with(mnemonic, "sh") ||
           text_ends_with(mnemonic, "si");
}

static bool clears_register(const struct decoded *decoded, const char *mnemonic)
{
    if (!strstr(mnemonic, "xor")) return false;
    const ZydisDecodedOperand *last = &decoded->operands[decoded->head.operand_count_visible - 1];
    return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           last[0].reg.value == last[-1].reg.value;
}

/* A vectorised loop counts, steps its pointers and compares just as a scalar one does. */
static bool is_loop_control(const struct decoded *decoded)
{
    switch (decoded->head.mnemonic) {
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC: return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB: return decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    default: return false;
    }
}

static enum instruction_kind kind_of(const struct decoded *decoded)
{
    static const char *const moves[] = {"fld",  "fst",     "fild",    "fist",     "fxch",  "lddqu",    "maskmov",
                                        "pmov", "insert",  "extract", "pinsr",    "pextr", "pmaskmov", "gather",
                                        "mov",  "pgather", "scatter", "pscatter", NULL};
    const char *mnemonic = ZydisMnemonicGetString(decoded->head.mnemonic);
    enum instruction_kind without_arithmetic = accesses_memory(decoded) ? INSTRUCTION_MEMORY : INSTRUCTION_OTHER;
    if (text_starts_with_any(mnemonic + (*mnemonic == 'v'), moves) || is_loop_control(decoded) ||
        clears_register(decoded, mnemonic) || decoded->head.attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return without_arithmetic;

    switch (decoded->head.meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_WIDENOP: return INSTRUCTION_OTHER;
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_BROADCAST:
    case ZYDIS_CATEGORY_LOGICAL_FP: return without_arithmetic; /* scalar code takes abs() with andpd too */
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_BMI1:
    case ZYDIS_CATEGORY_BMI2:
    case ZYDIS_CATEGORY_ADOX_ADCX:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_X87_ALU: return uses_vector_register(decoded) ? INSTRUCTION_VECTOR : INSTRUCTION_SCALAR;
    default:
        if (has_one_lane(mnemonic) && uses_vector_register(decoded)) return INSTRUCTION_SCALAR;
        return uses_vector_register(decoded) ? INSTRUCTION_VECTOR : without_arithmetic;
    }
}

/* Decoding that starts inside an instruction finds the true boundaries after a few instructions. */
static bool decode_before(struct cpu_code code, size_t end, struct decoded *decoded)
{
    for (size_t start = 0; start < end && start < CPU_LONGEST_INSTRUCTION; start++) {
        size_t offset = start;
        while (offset < end && decode_x86_64(code, offset, ZYDIS_MAX_OPERAND_COUNT, decoded))
            offset += decoded->head.length;
        if (offset == end) return true;
    }
    return false;
}

static bool is_loop_head(struct cpu_code code, size_t head)
{
    struct cpu_instruction next;
    uint64_t address = code.address + head;
    for (uint64_t at = address; cpu_decode(code, at, &next); at += next.size)
        if (next.target == address) return true;
    return false;
}

/* An interrupt waits for the instruction in progress, unless that is a string instruction, which it can suspend. */
enum instruction_kind instruction_kind_interrupted(struct cpu_code code, uint64_t address)
{
    size_t offset = address - code.address;
    struct decoded decoded;
    if (!decode_x86_64(code, offset, 0, &decoded)) return INSTRUCTION_OTHER;
    if (decoded.head.meta.category == ZYDIS_CATEGORY_STRINGOP) return INSTRUCTION_MEMORY;
    if (is_loop_head(code, offset) || !decode_before(code, offset, &decoded)) return INSTRUCTION_OTHER;
    return kind_of(&decoded);
}
