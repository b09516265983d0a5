/* Decoding x86-64 as far as unwinding needs: the length of any instruction, and what it does to the stack. */
#include <string.h>

#include "arch/cpu.h"
#include "util/macros.h"

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing       b  1 byte    w  2 bytes    e  3 bytes    d  4 bytes    o  8 bytes    x  no such instruction
 *   z  2 or 4 bytes, by operand size            v  2, 4 or 8 bytes, by operand size       p  a prefix
 *   m  ModRM         B  ModRM and b             Z  ModRM and z             t  ModRM, and b or z if it is `test`
 */
/* clang-format off */
static const char one_byte_forms[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp" "................" "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "p.pp..tt......mm";
static const char two_byte_forms[] =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* The fields of an instruction. Registers have their DWARF numbers. */
struct encoding {
    const uint8_t *next;
    uint8_t rex, map, opcode;
    bool narrow, vector;  /* has the operand-size prefix; has a VEX or EVEX one */
    uint8_t extension;    /* ModRM's middle field, where it is part of the opcode */
    uint8_t reg;          /* the same field as a register */
    uint8_t direct, base; /* ModRM's operand, if it is a register; if it is at a register plus the displacement */
    bool relative;        /* the operand is at the next instruction plus the displacement */
    int32_t displacement;
    int64_t immediate;
    size_t immediate_size;
};

static uint8_t register_number(unsigned field, bool extended)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5};
    return extended ? 8 + (field & 7) : first_eight[field & 7];
}

static int64_t take_signed(struct encoding *encoding, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, encoding->next, size);
    encoding->next += size;
    size_t spare = 64 - 8 * size;
    return size ? (int64_t)(value << spare) >> spare : 0;
}

/* Returns the opcode's form. */
static char take_opcode(struct encoding *encoding)
{
    for (int count = 0; count < CPU_LONGEST_INSTRUCTION && one_byte_forms[*encoding->next] == 'p'; count++) {
        uint8_t prefix = *encoding->next++;
        encoding->narrow |= prefix == 0x66;
        encoding->rex = prefix >> 4 == 4 ? prefix : 0;
    }
    const uint8_t *at = encoding->next;
    size_t escape = 0;
    switch (at[0]) {
    case 0x0f:
        encoding->map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
        escape = encoding->map == 1 ? 1 : 2;
        break;
    case 0xc5: encoding->map = 1, escape = 2; break;
    case 0xc4: encoding->map = at[1] & 0x1f, escape = 3; break;
    case 0x62: encoding->map = at[1] & 7, escape = 4; break;
    default: break;
    }
    encoding->vector = escape && at[0] != 0x0f;
    encoding->opcode = at[escape];
    encoding->next += escape + 1;
    if (!escape) return one_byte_forms[encoding->opcode];
    if (encoding->map == 1) return two_byte_forms[encoding->opcode];
    return encoding->map == 3 ? 'B' : 'm';
}

static void take_modrm(struct encoding *encoding)
{
    unsigned modrm = *encoding->next++, mode = modrm >> 6, base = modrm & 7;
    encoding->extension = modrm >> 3 & 7;
    encoding->reg = register_number(modrm >> 3, encoding->rex & REX_R);
    if (mode == 3) {
        encoding->direct = register_number(base, encoding->rex & REX_B);
        return;
    }
    bool indexed = false;
    encoding->relative = mode == 0 && base == 5;
    if (base == 4) {
        unsigned sib = *encoding->next++;
        indexed = (sib >> 3 & 7) != 4 || encoding->rex & REX_X;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    if (!indexed && !baseless) encoding->base = register_number(base, encoding->rex & REX_B);
    encoding->displacement = (int32_t)take_signed(encoding, mode == 2 || baseless ? 4 : mode);
}

static size_t immediate_size(const struct encoding *encoding, char form)
{
    size_t by_operand = encoding->narrow && !(encoding->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B': return 1;
    case 'w': return 2;
    case 'e': return 3;
    case 'd': return 4;
    case 'o': return 8;
    case 'z':
    case 'Z': return by_operand;
    case 'v': return encoding->rex & REX_W ? 8 : by_operand;
    case 't': return encoding->extension > 1 ? 0 : encoding->opcode & 1 ? by_operand : 1;
    default: return 0;
    }
}

static struct cpu_instruction effect(enum cpu_operation operation, uint8_t to, uint8_t from, int64_t offset)
{
    return (struct cpu_instruction){.operation = operation, .to = to, .from = from, .offset = (int32_t)offset};
}

static struct cpu_instruction plain(enum cpu_operation operation)
{
    return effect(operation, CPU_NO_REGISTER, CPU_NO_REGISTER, 0);
}

static struct cpu_instruction overwrite(uint8_t to)
{
    return effect(CPU_SET, to, CPU_NO_REGISTER, 0);
}

static struct cpu_instruction arithmetic_with_constant(const struct encoding *encoding)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5,
        CMP = 7
    };
    uint8_t to = encoding->direct;
    if (encoding->extension == CMP) return plain(CPU_OTHER);
    if (!(encoding->rex & REX_W)) return overwrite(to);
    if (encoding->extension == ADD) return effect(CPU_SET, to, to, encoding->immediate);
    if (encoding->extension == SUB) return effect(CPU_SET, to, to, -encoding->immediate);
    if (encoding->extension == AND && to == REGISTER_SP) return effect(CPU_ALIGN, to, to, -encoding->immediate);
    return overwrite(to);
}

static struct cpu_instruction move(const struct encoding *encoding)
{
    bool wide = encoding->rex & REX_W, in_memory = encoding->direct == CPU_NO_REGISTER;
    if (encoding->opcode == 0x89)
        return effect(in_memory ? CPU_STORE : CPU_SET, in_memory ? encoding->base : encoding->direct,
                      wide ? encoding->reg : CPU_NO_REGISTER, encoding->displacement);
    if (!wide) return overwrite(encoding->reg);
    return effect(in_memory && encoding->opcode == 0x8b ? CPU_LOAD : CPU_SET, encoding->reg,
                  in_memory ? encoding->base : encoding->direct, encoding->displacement);
}

static struct cpu_instruction one_byte_effect(const struct encoding *encoding)
{
    static const enum cpu_operation group_5[8] = {[2] = CPU_CALL, [4] = CPU_JUMP, [6] = CPU_PUSH};
    uint8_t in_opcode = register_number(encoding->opcode, encoding->rex & REX_B);
    /* clang-format off */
    switch (encoding->opcode) {
    case 0x01: case 0x09: case 0x21: case 0x29: case 0x31: case 0xc1: case 0xc7: return overwrite(encoding->direct);
    case 0x03: case 0x0b: case 0x23: case 0x2b: case 0x33: case 0x63: case 0x87: return overwrite(encoding->reg);
    case 0xb8 ... 0xbf: return overwrite(in_opcode);
    /* Only a loop that probes a large frame compares the stack pointer so, and it ends when the two are equal. */
    case 0x39: return encoding->direct == REGISTER_SP ? effect(CPU_SET, REGISTER_SP, encoding->reg, 0) : plain(CPU_OTHER);
    case 0x50 ... 0x57: return effect(CPU_PUSH, CPU_NO_REGISTER, in_opcode, 0);
    case 0x58 ... 0x5f: return effect(CPU_POP, in_opcode, CPU_NO_REGISTER, 0);
    case 0x68: case 0x6a: case 0x9c: return plain(CPU_PUSH);
    case 0x8f: case 0x9d: return plain(CPU_POP);
    case 0x70 ... 0x7f: case 0xe0 ... 0xe3: return plain(CPU_BRANCH);
    case 0x81: case 0x83: return arithmetic_with_constant(encoding);
    case 0x89: case 0x8b: case 0x8d: return move(encoding);
    case 0x90: return plain(CPU_NOTHING);
    case 0xc3: return plain(CPU_RETURN);
    case 0xc8: return overwrite(REGISTER_SP);
    case 0xc9: return plain(CPU_LEAVE);
    case 0xc2: case 0xca ... 0xcc: case 0xcf: case 0xf4: return plain(CPU_TRAP);
    case 0xe8: return plain(CPU_CALL);
    case 0xe9: case 0xeb: return plain(CPU_JUMP);
    case 0xff: return plain(group_5[encoding->extension]);
    default: return plain(CPU_OTHER);
    }
    /* clang-format on */
}

static struct cpu_instruction effect_of(const struct encoding *encoding)
{
    if (encoding->vector || encoding->map > 1) return plain(CPU_OTHER);
    if (encoding->map == 0) return one_byte_effect(encoding);
    switch (encoding->opcode) {
    case 0x0b: return plain(CPU_TRAP);
    case 0x1e ... 0x1f: return plain(CPU_NOTHING); /* endbr64 and the long nop */
    case 0x40 ... 0x4f: return overwrite(encoding->reg);
    case 0x80 ... 0x8f: return plain(CPU_BRANCH);
    default: return plain(CPU_OTHER);
    }
}

bool cpu_decode(struct cpu_code code, uint64_t address, struct cpu_instruction *instruction)
{
    uint64_t offset = address - code.address;
    if (offset >= code.size) return false;
    uint8_t padded[3 * CPU_LONGEST_INSTRUCTION] = {0}; /* so that one check at the end is enough */
    size_t available = MIN(code.size - offset, CPU_LONGEST_INSTRUCTION);
    memcpy(padded, code.bytes + offset, available);

    struct encoding encoding = {.next = padded, .direct = CPU_NO_REGISTER, .base = CPU_NO_REGISTER};
    char form = take_opcode(&encoding);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't') take_modrm(&encoding);
    encoding.immediate_size = immediate_size(&encoding, form);
    encoding.immediate = take_signed(&encoding, encoding.immediate_size);
    size_t size = (size_t)(encoding.next - padded);
    if (form == 'x' || size > available) return false;

    *instruction = effect_of(&encoding);
    instruction->size = (uint8_t)size;
    enum cpu_operation operation = instruction->operation;
    if (encoding.immediate_size && (operation == CPU_CALL || operation == CPU_JUMP || operation == CPU_BRANCH))
        instruction->reference = instruction->target = address + size + (uint64_t)encoding.immediate;
    else if (encoding.relative)
        instruction->reference = address + size + (uint64_t)encoding.displacement;
    else if (encoding.immediate_size >= CPU_REFERENCE_SIZE)
        instruction->reference = (uint64_t)encoding.immediate;
    return true;
}
