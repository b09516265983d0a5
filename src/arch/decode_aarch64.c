/* Machine code of aarch64. The groups and their masks are those of the Arm manual's "A64 instruction set encoding". */
#include "arch/decode.h"
#include "arch/instructions_aarch64.h"

enum {
    WORD = 8,
    PAGE_BITS = 12, /* of adrp, whatever the kernel's pages are */
    PAGE_MASK = (1 << PAGE_BITS) - 1,
    FARTHEST_ADRP = 1024 * INSTRUCTION_SIZE,
};

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static bool is(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* Register 31 is the stack pointer as a base and in additions, and the zero register elsewhere. */
static uint8_t register_or_sp(uint32_t word, unsigned lowest)
{
    return (uint8_t)bits(word, lowest, 5);
}

static uint8_t register_or_zero(uint32_t word, unsigned lowest)
{
    uint8_t number = register_or_sp(word, lowest);
    return number == REGISTER_SP ? CPU_NO_REGISTER : number;
}

static struct cpu_instruction direct(enum cpu_operation operation, uint64_t address, int32_t instructions)
{
    struct cpu_instruction instruction = plain(operation);
    instruction.reference = instruction.target = address + (uint64_t)instructions * INSTRUCTION_SIZE;
    return instruction;
}

static bool is_hint(uint32_t word)
{
    return is(word, 0xfffff01f, 0xd503201f); /* nop, bti, and the signing of return addresses */
}

static struct cpu_instruction control(uint32_t word, uint64_t address)
{
    if (is(word, 0x7c000000, 0x14000000))
        return direct(word >> 31 ? CPU_CALL : CPU_JUMP, address, signed_bits(word, 0, 26));
    if (is(word, 0xff000000, 0x54000000) || is(word, 0x7e000000, 0x34000000))
        return direct(CPU_BRANCH, address, signed_bits(word, 5, 19));
    if (is(word, 0x7e000000, 0x36000000)) return direct(CPU_BRANCH, address, signed_bits(word, 5, 14));
    if (is(word, 0xfeff0000, 0xd61f0000)) return plain(CPU_JUMP);
    if (is(word, 0xfeff0000, 0xd63f0000)) return plain(CPU_CALL);
    if (is(word, 0xffff0000, 0xd65f0000)) /* retaa and retab name no register */
        return effect(CPU_RETURN, CPU_NO_REGISTER, bits(word, 11, 1) ? REGISTER_LINK : register_or_zero(word, 5), 0);
    if (is_hint(word)) return plain(CPU_NOTHING);
    if (word == SVC) return overwrite(REGISTER_RESULT);
    if (is(word, 0xffe00000, 0xd5200000)) return overwrite(register_or_zero(word, 0)); /* mrs */
    return plain(is(word, 0xff000000, 0xd5000000) ? CPU_OTHER : CPU_TRAP);
}

static bool is_adrp(uint32_t word)
{
    return is(word, 0x9f000000, 0x90000000);
}

static bool is_add(uint32_t word)
{
    return is(word, 0xffc00000, 0x91000000); /* of 64 bits and an unshifted constant */
}

/* The address that an adr or adrp computes. */
static uint64_t relative_address(uint32_t word, uint64_t address)
{
    uint64_t distance = (uint64_t)signed_bits(word, 5, 19) << 2 | bits(word, 29, 2);
    return is_adrp(word) ? (address & ~(uint64_t)PAGE_MASK) + (distance << PAGE_BITS) : address + distance;
}

/* An address takes an `adrp` and an `add`, which may lie far apart. The `add` counts as holding it. Else 0. */
static uint64_t completed_address(struct cpu_code code, uint64_t address, uint32_t add)
{
    if (register_or_sp(add, 5) == REGISTER_SP) return 0;
    for (uint64_t at = address - INSTRUCTION_SIZE; address - at <= FARTHEST_ADRP && holds_instruction(code, at);
         at -= INSTRUCTION_SIZE) {
        uint32_t word = instruction_at(code, at);
        if (is_adrp(word) && bits(word, 0, 5) == bits(add, 5, 5)) return relative_address(word, at) + bits(add, 10, 12);
    }
    return 0;
}

static struct cpu_instruction with_constant(uint32_t word)
{
    bool adds = is(word, 0x1f800000, 0x11000000), masks = is(word, 0x1f800000, 0x12000000);
    bool sets_flags = adds ? bits(word, 29, 1) : bits(word, 29, 2) == 3;
    uint8_t to = (adds || masks) && !sets_flags ? register_or_sp(word, 0) : register_or_zero(word, 0);
    if (!adds || !bits(word, 31, 1)) return overwrite(to);
    int32_t constant = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
    return effect(CPU_SET, to, register_or_sp(word, 5), bits(word, 30, 1) ? -constant : constant);
}

static struct cpu_instruction with_registers(uint32_t word)
{
    if (is(word, 0xffe0ffe0, 0xaa0003e0))
        return effect(CPU_SET, register_or_zero(word, 0), register_or_zero(word, 16), 0);
    if (is(word, 0x1fe00000, 0x1a400000)) return plain(CPU_OTHER); /* ccmp has flags where others name a register */
    bool may_name_sp = is(word, 0x3fe00000, 0x0b200000);
    return overwrite(may_name_sp ? register_or_sp(word, 0) : register_or_zero(word, 0));
}

enum indexing {
    INDEX_AFTER = 1,
    INDEX_BEFORE = 3,
};

static struct cpu_instruction transfer(uint32_t word, bool loads, int32_t offset, enum indexing indexing)
{
    uint8_t value = bits(word, 26, 1) ? CPU_NO_REGISTER : register_or_zero(word, 0), base = register_or_sp(word, 5);
    struct cpu_instruction instruction =
        loads ? effect(CPU_LOAD, value, base, offset) : effect(CPU_STORE, base, value, offset);
    if (indexing == INDEX_AFTER) instruction.offset = 0;
    if (indexing == INDEX_AFTER || indexing == INDEX_BEFORE) instruction.advance = offset;
    return instruction;
}

static struct cpu_instruction transfer_pair(uint32_t word)
{
    bool vector = bits(word, 26, 1);
    int32_t size = 4 << (vector ? bits(word, 30, 2) : bits(word, 31, 1));
    struct cpu_instruction instruction =
        transfer(word, bits(word, 22, 1), signed_bits(word, 15, 7) * size, bits(word, 23, 2));
    instruction.is_pair = !vector;
    instruction.is_partial = size != WORD;
    instruction.second = register_or_zero(word, 10);
    return instruction;
}

static struct cpu_instruction with_memory(uint32_t word)
{
    if (is(word, 0x3a000000, 0x28000000)) return transfer_pair(word);
    bool vector = bits(word, 26, 1), scaled = is(word, 0x3b000000, 0x39000000);
    if (!scaled && !is(word, 0x3b200000, 0x38000000)) /* the rest hold no saved register, but may load one */
        return vector ? plain(CPU_OTHER) : overwrite(register_or_zero(word, 0));
    if (!vector && is(word, 0xc0c00000, 0xc0800000)) return plain(CPU_OTHER); /* a prefetch */
    unsigned scale = vector && bits(word, 23, 1) ? 4 : bits(word, 30, 2);
    bool loads = bits(word, 22, vector ? 1 : 2);
    struct cpu_instruction instruction = scaled ? transfer(word, loads, (int32_t)(bits(word, 10, 12) << scale), 0)
                                                : transfer(word, loads, signed_bits(word, 12, 9), bits(word, 10, 2));
    instruction.is_partial = 1U << scale != WORD;
    return instruction;
}

static struct cpu_instruction effect_of(uint32_t word, uint64_t address)
{
    if (is(word, 0x1c000000, 0x14000000)) return control(word, address);
    if (is(word, 0x1c000000, 0x10000000)) return with_constant(word);
    if (is(word, 0x0e000000, 0x0a000000)) return with_registers(word);
    if (is(word, 0x0a000000, 0x08000000)) return with_memory(word);
    if (is(word, 0xffa0f800, 0x04205000)) return overwrite(register_or_sp(word, 0)); /* SVE's addvl and addpl */
    return plain(word >> 16 ? CPU_OTHER : CPU_TRAP);
}

bool cpu_decode(struct cpu_code code, uint64_t address, struct cpu_instruction *instruction)
{
    if (!holds_instruction(code, address)) return false;
    uint32_t word = instruction_at(code, address);
    *instruction = effect_of(word, address);
    instruction->size = INSTRUCTION_SIZE;
    if (is(word, 0x9f000000, 0x10000000)) instruction->reference = relative_address(word, address);
    if (is_add(word)) instruction->reference = completed_address(code, address, word);
    return true;
}

static bool may_refer(struct cpu_code code, uint64_t address, uint64_t first, uint32_t count)
{
    uint32_t word = instruction_at(code, address);
    if (is_add(word)) {
        if (((bits(word, 10, 12) - first) & PAGE_MASK) >= count) return false;
        uint64_t completed = completed_address(code, address, word);
        /* Its `adrp` may come before this piece of code. */
        return completed ? completed - first < count : address - code.address < FARTHEST_ADRP;
    }
    struct cpu_instruction instruction;
    return is(word, 0x18000000, 0x10000000) && cpu_decode(code, address, &instruction) &&
           instruction.reference - first < count;
}

size_t cpu_find_reference(struct cpu_code code, size_t offset, uint64_t first, uint32_t count)
{
    offset += -(code.address + offset) % INSTRUCTION_SIZE;
    for (; offset + INSTRUCTION_SIZE <= code.size; offset += INSTRUCTION_SIZE)
        if (may_refer(code, code.address + offset, first, count)) return offset;
    return code.size;
}

/* What the first load reads, where that goes through the first `adrp`; else 0. */
uint64_t cpu_getter_global(struct cpu_code code)
{
    struct cpu_instruction instruction;
    uint8_t holder = CPU_NO_REGISTER;
    uint64_t held = 0;
    for (uint64_t at = code.address; cpu_decode(code, at, &instruction); at += INSTRUCTION_SIZE) {
        uint32_t word = instruction_at(code, at);
        uint64_t sum = held + (uint64_t)instruction.offset;
        if (instruction.operation == CPU_LOAD) return instruction.from == holder ? sum : 0;
        if (!held && is_adrp(word))
            holder = instruction.to, held = relative_address(word, at);
        else if (is_add(word) && instruction.from == holder)
            holder = instruction.to, held = sum;
    }
    return 0;
}

/* adrp, ldr, add and br, with hints among them where branches are protected. */
uint64_t cpu_stub_slot(struct cpu_code stub)
{
    uint32_t first = 0, last = 0, count = 0;
    for (size_t offset = 0; offset < stub.size; offset += INSTRUCTION_SIZE) {
        uint32_t word = instruction_at(stub, stub.address + offset);
        if (is_hint(word)) continue;
        if (!count++) first = word;
        last = word;
    }
    return count == 4 && is_adrp(first) && effect_of(last, 0).operation == CPU_JUMP ? cpu_getter_global(stub) : 0;
}
