#include "binary/elf/cfi.h"

#include "binary/elf/debug_info.h"
#include "util/alloc.h"

static bool is_cfa_itself(const struct location *location)
{
    return !location->count || (location->count == 2 && location->operations[0].atom == DW_OP_call_frame_cfa &&
                                location->operations[1].atom == DW_OP_stack_value);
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
        /* libdw wrongly defaults rbx to "lost", so the calling convention decides that an unsaved one is unchanged. */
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

static struct frame_rule compile(Dwarf_Frame *frame)
{
    struct frame_rule rule = {.kind = RULE_OFFSETS};
    int column = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
    if (column < 0 || column >= REGISTER_COUNT) return (struct frame_rule){.kind = RULE_NONE};
    rule.return_register = (uint8_t)column;
    struct location return_address;
    locate(frame, rule.return_register, &return_address);
    /* An undefined return address marks the outermost frame. But libdw calls scratch registers undefined too. */
    bool is_usual = column == REGISTER_PC || column == REGISTER_LINK;
    if (!return_address.count && return_address.operations && is_usual)
        return (struct frame_rule){.kind = RULE_OUTERMOST};
    if (!return_address.count && column == REGISTER_PC) return (struct frame_rule){.kind = RULE_NONE};
    if (!rule.is_signal && compile_offsets(frame, &rule)) return rule;
    return (struct frame_rule){.kind = RULE_PROGRAM,
                               .is_signal = rule.is_signal,
                               .cfa_register = cfa_base(frame),
                               .return_register = rule.return_register,
                               .program = frame};
}

/* From .eh_frame, else from .debug_frame. */
bool binary_frame_rule(struct binary *file, uint64_t address, struct frame_rule *rule)
{
    if (!EXCHANGE(file->cfi_sought, true) && elf_file_libelf(file)) file->cfi = dwarf_getcfi_elf(elf_file_libelf(file));
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(file->cfi, address, &frame) != 0 &&
        dwarf_cfi_addrframe(debug_info_cfi(debug_info_of(file)), address, &frame) != 0)
        return false;
    *rule = compile(frame);
    if (rule->program)
        VEC_PUSH(&file->frames, frame);
    else
        free(frame);
    return true;
}
