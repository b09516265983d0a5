#include "unwind/frame_step.h"

#include "binary/elf/elf_private.h"
#include "unwind/expression.h"
#include "unwind/location.h"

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

enum step_result frame_step_take(const struct frame_rule *rule, const struct stack_copy *stack,
                                 struct registers *registers, uint64_t *cfa)
{
    if (rule->kind == RULE_OFFSETS) return apply_offsets(rule, stack, registers, cfa);
    return rule->kind == RULE_EXPRESSIONS ? apply_expressions(rule, stack, registers, cfa)
                                          : apply_signal_frame(rule, stack, registers);
}
