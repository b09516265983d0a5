#include "binary/module_rules.h"

enum {
    LONGEST_ENTRY_CODE = 96,
    LONGEST_START = 64,
};

/* Whether the instructions from the entry point up to its first call, which never returns, include `address`. */
static bool precedes_first_call(struct module *module, uint64_t address)
{
    uint64_t at = binary_entry_point(module->file);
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
    return address - binary_entry_point(module->file) < LONGEST_START && module_decode(module, address + 1, &next) &&
           next.operation == CPU_TRAP;
}

/*
 * The first instructions of the dynamic loader, and of some programs, have no unwind record. Nothing calls them. The
 * entry point of a library means nothing: old linkers give the address of its first function.
 */
static bool is_entry_code(struct module *module, uint64_t address)
{
    struct binary *file = module->file;
    if (address - binary_entry_point(file) >= LONGEST_ENTRY_CODE) return false;
    if (binary_is_program(file)) return precedes_first_call(module, address) || precedes_trap(module, address);
    return binary_is_dynamic_loader(file);
}

struct frame_rule module_frame_rule(struct module *module, uint64_t address)
{
    if (!module->file) return (struct frame_rule){.kind = RULE_NONE};
    struct address_range around = {address - CPU_SIGNAL_CODE_REACH, address + CPU_SIGNAL_CODE_REACH};
    size_t saved_at = cpu_signal_registers(binary_bytes(module->file, around), address);
    if (saved_at)
        return (struct frame_rule){RULE_SIGNAL_FRAME, .is_signal = true, .cfa_register = REGISTER_SP,
                                   .cfa_offset = (int32_t)saved_at};
    struct frame_rule rule;
    if (binary_frame_rule(module->file, address, &rule)) return rule;
    return (struct frame_rule){.kind = is_entry_code(module, address) ? RULE_OUTERMOST : RULE_NONE};
}

bool module_has_frame(struct module *module, uint64_t address)
{
    struct frame_rule rule = module_frame_rule(module, address);
    return rule.kind == RULE_OFFSETS && (rule.cfa_register != REGISTER_SP || rule.cfa_offset != CPU_CALL_PUSHES);
}
