#include "unwind/frame_step.h"

#include "binary/binary.h"

/* Returns the saved registers that could not be restored. */
static uint64_t restore_saved(const struct frame_rule *rule, const struct stack_copy *stack, uint64_t cfa,
                              struct registers *restrict registers)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < rule->saved_count; i++) {
        unsigned number = rule->saved_registers[i];
        uint64_t slot = cfa + (uint64_t)rule->saved_offsets[i];
        if (__builtin_expect(stack_copy_read(stack, slot, &registers->values[number]), true)) continue;
        if (!stack_copy_is_popped(stack, registers->values[REGISTER_SP], slot) || !(registers->known >> number & 1))
            lost |= REGISTER_BIT(number);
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
    return rule->kind == RULE_PROGRAM ? binary_run_frame_program(rule, stack, registers, cfa)
                                      : apply_signal_frame(rule, stack, registers);
}
