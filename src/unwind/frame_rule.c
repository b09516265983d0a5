#include "unwind/frame_rule.h"

#include "binary/elf/elf_private.h"
#include "binary/elf/elf_symbols.h"
#include "unwind/location.h"
#include "util/alloc.h"

enum {
    LONGEST_ENTRY_CODE = 96,
    LONGEST_START = 64,
};

static bool is_cfa_itself(const struct location *location)
{
    return !location->count || (location->count == 2 && location->operations[0].atom == DW_OP_call_frame_cfa &&
                                location->operations[1].atom == DW_OP_stack_value);
}

bool frame_rule_save(struct frame_rule *rule, unsigned number, int64_t offset)
{
    if (rule->saved_count == CPU_MOST_PRESERVED || offset != (int16_t)offset || offset >= 0) return false;
    rule->saved_registers[rule->saved_count] = (uint8_t)number;
    rule->saved_offsets[rule->saved_count++] = (int16_t)offset;
    rule->known_saved |= REGISTER_BIT(number);
    return true;
}

static bool compile_cfa(Dwarf_Frame *frame, struct frame_rule *rule)
{
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx) return false;
    rule->cfa_register = (uint8_t)cfa->number;
    rule->cfa_offset = (int32_t)cfa->number2;
    return cfa->number < REGISTER_PC && rule->cfa_offset == (int64_t)cfa->number2;
}

static bool compile_offsets(Dwarf_Frame *frame, struct frame_rule *rule)
{
    struct location location;
    int64_t offset;
    locate(frame, rule->return_register, &location);
    if (location.count) {
        if (!is_cfa_offset(&location, &offset) || offset >= 0 || offset < INT32_MIN) return false;
        rule->return_offset = (int32_t)offset;
    }
    locate(frame, REGISTER_SP, &location);
    if (!is_cfa_itself(&location)) return false;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!(cpu_preserved_registers >> number & 1)) continue;
        locate(frame, number, &location);
        /* libdw's defaults call rbx lost, so the calling convention decides what an unsaved register is. */
        if (!location.count)
            rule->known_unchanged |= REGISTER_BIT(number);
        else if (!is_cfa_offset(&location, &offset) || !frame_rule_save(rule, number, offset))
            return false;
    }
    return compile_cfa(frame, rule);
}

static uint8_t cfa_base(Dwarf_Frame *frame)
{
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || !count) return CPU_NO_REGISTER;
    uint64_t number = cfa->atom == DW_OP_bregx ? cfa->number : (uint64_t)(cfa->atom - DW_OP_breg0);
    return number < REGISTER_COUNT ? (uint8_t)number : CPU_NO_REGISTER;
}

static Dwarf_Frame *find_frame(struct module *module, uint64_t address)
{
    if (!EXCHANGE(module->cfi_sought, true) && elf_file_libelf(module->file))
        module->cfi = dwarf_getcfi_elf(elf_file_libelf(module->file));
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(module->cfi, address, &frame) == 0) return frame;
    return dwarf_cfi_addrframe(debug_info_cfi(module_debug_info(module)), address, &frame) == 0 ? frame : NULL;
}

/* Whether the instructions from the entry point up to its first call, which never returns, include `address`. */
static bool precedes_first_call(struct module *module, uint64_t address)
{
    uint64_t at = module->file->header.e_entry;
    struct cpu_instruction instruction;
    for (int count = 0; count < LONGEST_ENTRY_CODE && module_decode(module, at, &instruction); count++) {
        if (address - at < instruction.size) return true;
        enum cpu_operation operation = instruction.operation;
        if (operation == CPU_CALL || operation == CPU_RETURN || operation == CPU_TRAP) break;
        at = operation == CPU_JUMP ? instruction.target : at + instruction.size;
    }
    return false;
}

/* Whether `address` is the last byte of a later call in _start, which a trap marks as the final one. */
static bool precedes_trap(struct module *module, uint64_t address)
{
    struct cpu_instruction next;
    return address - module->file->header.e_entry < LONGEST_START && module_decode(module, address + 1, &next) &&
           next.operation == CPU_TRAP;
}

/*
 * The first instructions of the dynamic loader, and of some programs, have no unwind record. Nothing calls them. The
 * entry point of a library means nothing: old linkers give the address of its first function.
 */
static bool is_entry_code(struct module *module, uint64_t address)
{
    struct elf_file *file = module->file;
    struct address_range loader_only;
    if (address - file->header.e_entry >= LONGEST_ENTRY_CODE) return false;
    if (elf_is_program(file)) return precedes_first_call(module, address) || precedes_trap(module, address);
    return elf_file_export(file, "_r_debug", &loader_only);
}

struct frame_rule frame_rule_at(struct module *module, uint64_t address)
{
    if (!module->file) return (struct frame_rule){.kind = RULE_NONE};
    struct address_range around = {address - CPU_SIGNAL_CODE_REACH, address + CPU_SIGNAL_CODE_REACH};
    size_t saved_at = cpu_signal_registers(elf_file_bytes(module->file, around), address);
    if (saved_at)
        return (struct frame_rule){RULE_SIGNAL_FRAME, .is_signal = true, .cfa_register = REGISTER_SP,
                                   .cfa_offset = (int32_t)saved_at};
    AUTO_FREE Dwarf_Frame *frame = find_frame(module, address);
    if (!frame) return (struct frame_rule){.kind = is_entry_code(module, address) ? RULE_OUTERMOST : RULE_NONE};

    struct frame_rule rule = {.kind = RULE_OFFSETS};
    int column = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
    if (column < 0 || column >= REGISTER_COUNT) return (struct frame_rule){.kind = RULE_NONE};
    rule.return_register = (uint8_t)column;
    struct location return_address;
    locate(frame, rule.return_register, &return_address);
    /* libdw's defaults call a register that the caller does not expect back lost, as they do an undefined one. */
    bool is_usual = column == REGISTER_PC || column == REGISTER_LINK;
    if (!return_address.count && return_address.operations && is_usual)
        return (struct frame_rule){.kind = RULE_OUTERMOST};
    if (!return_address.count && column == REGISTER_PC) return (struct frame_rule){.kind = RULE_NONE};
    if (!rule.is_signal && compile_offsets(frame, &rule)) return rule;
    VEC_PUSH(&module->frames, frame);
    rule = (struct frame_rule){.kind = RULE_EXPRESSIONS,
                               .is_signal = rule.is_signal,
                               .cfa_register = cfa_base(frame),
                               .return_register = rule.return_register};
    rule.frame = TAKE(frame);
    return rule;
}

bool frame_rule_has_frame(struct module *module, uint64_t address)
{
    struct frame_rule rule = frame_rule_at(module, address);
    return rule.kind == RULE_OFFSETS && (rule.cfa_register != REGISTER_SP || rule.cfa_offset != CPU_CALL_PUSHES);
}
