#include "native/frame_rule.h"

#include <dwarf.h>

#include "native/elf_private.h"
#include "native/expression.h"
#include "util/alloc.h"

enum {
    LONGEST_ENTRY_CODE = 96
};

/* Where a caller's register is. libdw lends `storage` to simple expressions. */
struct location {
    Dwarf_Op storage[3], *operations;
    size_t count; /* 0 for a register that is unchanged or lost */
};

static void locate(Dwarf_Frame *frame, unsigned number, struct location *location)
{
    if (dwarf_frame_register(frame, (int)number, location->storage, &location->operations, &location->count) != 0)
        *location = (struct location){0};
}

static bool is_cfa_offset(const struct location *location, int64_t *offset)
{
    const Dwarf_Op *operations = location->operations;
    if (!location->count || location->count > 2 || operations[0].atom != DW_OP_call_frame_cfa) return false;
    *offset = location->count == 2 ? (int64_t)operations[1].number : 0;
    return location->count == 1 || operations[1].atom == DW_OP_plus_uconst;
}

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

/* The dynamic loader's first instructions have no unwind record. */
static bool is_entry_code(struct elf_file *file, uint64_t address)
{
    struct address_range loader_only;
    return address - file->header.e_entry < LONGEST_ENTRY_CODE && elf_file_export(file, "_r_debug", &loader_only);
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
    if (!frame) return (struct frame_rule){.kind = is_entry_code(module->file, address) ? RULE_OUTERMOST : RULE_NONE};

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

/* An epilogue's rules still name the slots that it has popped, which the copy may lack. The register has the value. */
static bool is_popped(const struct stack_copy *stack, const struct registers *registers, uint64_t slot)
{
    return slot < stack->address && registers->values[REGISTER_SP] - slot <= cpu_red_zone;
}

/* Returns the saved registers that could not be restored. */
static uint64_t restore_saved(const struct frame_rule *rule, const struct stack_copy *stack, uint64_t cfa,
                              struct registers *restrict registers)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < rule->saved_count; i++) {
        unsigned number = rule->saved_registers[i];
        uint64_t slot = cfa + (uint64_t)rule->saved_offsets[i];
        if (__builtin_expect(stack_copy_read(stack, slot, &registers->values[number]), true)) continue;
        if (!is_popped(stack, registers, slot) || !(registers->known >> number & 1)) lost |= REGISTER_BIT(number);
    }
    return lost;
}

static bool find_return_address(const struct frame_rule *rule, const struct stack_copy *stack, uint64_t cfa,
                                const struct registers *registers, uint64_t *address)
{
    if (rule->return_offset) return stack_copy_read(stack, cfa + (uint64_t)rule->return_offset, address);
    *address = registers->values[rule->return_register];
    return registers->known >> rule->return_register & 1;
}

static enum step_result apply_offsets(const struct frame_rule *rule, const struct stack_copy *stack,
                                      struct registers *restrict registers, uint64_t *restrict cfa)
{
    if (!(registers->known >> rule->cfa_register & 1)) return STEP_FAILED;
    uint64_t base = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    if (rule->cfa_is_loaded) {
        if (!stack_copy_read(stack, base, &base)) return STEP_FAILED;
        base += (uint64_t)rule->cfa_addend;
    }
    *cfa = base;
    if (base > stack->address + stack->size) return STEP_COPY_ENDED;
    uint64_t return_address;
    if (!find_return_address(rule, stack, base, registers, &return_address)) return STEP_FAILED;
    registers->values[REGISTER_PC] = cpu_plain_address(return_address);
    uint64_t restored = rule->known_saved & ~restore_saved(rule, stack, base, registers);
    registers->values[REGISTER_SP] = base;
    registers->known =
        (registers->known & rule->known_unchanged) | restored | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    return STEP_DONE;
}

/* After a realigning function pops the frame pointer, GCC's rules still go through it, into the caller's frame. */
static bool is_restored(const struct location *location, const struct expression_input *input)
{
    const struct registers *registers = input->registers;
    int64_t offset;
    if (is_cfa_offset(location, &offset)) return is_popped(input->stack, registers, input->cfa + (uint64_t)offset);
    struct address_range frame = {registers->values[REGISTER_SP], input->cfa};
    return location->operations[location->count - 1].atom == DW_OP_breg0 + REGISTER_FP &&
           registers->known >> REGISTER_FP & 1 && !range_holds(frame, registers->values[REGISTER_FP]);
}

static enum step_result restore_register(Dwarf_Frame *frame, const struct expression_input *input, unsigned number,
                                         uint64_t preserved, uint64_t *value)
{
    struct location location;
    locate(frame, number, &location);
    if (location.count && !is_restored(&location, input))
        return expression_load(location.operations, location.count, input, value);
    *value = number == REGISTER_SP ? input->cfa : input->registers->values[number];
    uint64_t known = (input->registers->known & preserved) | REGISTER_BIT(REGISTER_SP);
    return known >> number & 1 ? STEP_DONE : STEP_FAILED;
}

/* Not inlined, so that the common case does not pay for its large frame. */
static __attribute__((noinline)) enum step_result apply_expressions(const struct frame_rule *rule,
                                                                    const struct stack_copy *stack,
                                                                    struct registers *registers, uint64_t *cfa)
{
    struct expression_input input = {.stack = stack, .registers = registers};
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(rule->frame, &operations, &count) != 0) return STEP_FAILED;
    enum step_result result = expression_evaluate(operations, count, &input, &input.cfa);
    if (result != STEP_DONE) return result;
    *cfa = input.cfa;
    /* Registers can be saved far below the CFA, so reading them need not notice. */
    if (!rule->is_signal && input.cfa > stack->address + stack->size) return STEP_COPY_ENDED;

    struct registers caller = {0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        bool is_pc = number == REGISTER_PC;
        if (number == rule->return_register && !is_pc) continue; /* the call has overwritten it */
        result = restore_register(rule->frame, &input, is_pc ? rule->return_register : number,
                                  is_pc ? ~REGISTER_BIT(REGISTER_PC) : cpu_preserved_registers, &caller.values[number]);
        if (result == STEP_DONE)
            caller.known |= REGISTER_BIT(number);
        else if (number == REGISTER_SP || is_pc)
            return result;
    }
    caller.values[REGISTER_PC] = cpu_plain_address(caller.values[REGISTER_PC]);
    *registers = caller;
    return STEP_DONE;
}

static enum step_result apply_signal_frame(const struct frame_rule *rule, const struct stack_copy *stack,
                                           struct registers *registers)
{
    uint64_t offset = registers->values[REGISTER_SP] + (uint64_t)rule->cfa_offset - stack->address;
    if (offset > stack->size || stack->size - offset < sizeof registers->values) return STEP_COPY_ENDED;
    memcpy(registers->values, stack->bytes + offset, sizeof registers->values);
    registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
    return STEP_DONE;
}

enum step_result frame_rule_apply(const struct frame_rule *rule, const struct stack_copy *stack,
                                  struct registers *registers, uint64_t *cfa)
{
    if (rule->kind == RULE_OFFSETS) return apply_offsets(rule, stack, registers, cfa);
    return rule->kind == RULE_EXPRESSIONS ? apply_expressions(rule, stack, registers, cfa)
                                          : apply_signal_frame(rule, stack, registers);
}
