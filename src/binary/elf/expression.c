/* Applying the frame rules that need DWARF expressions, over a copied stack. */
#include "binary/binary.h"
#include "binary/elf/cfi.h"

enum {
    DEEPEST = 16
};

struct expression_input {
    const struct stack_copy *stack;
    const struct registers *registers;
    uint64_t cfa;
};

/* DWARF's stack machine. After a failure it runs on harmlessly, and keeps the first failure as its result. */
struct machine {
    const struct expression_input *input;
    enum step_result result;
    size_t depth;
    uint64_t values[DEEPEST];
};

static uint64_t fail(struct machine *machine, enum step_result result)
{
    if (machine->result == STEP_DONE) machine->result = result;
    return 0;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    return below_top < machine->depth ? machine->values[machine->depth - 1 - below_top] : fail(machine, STEP_FAILED);
}

static uint64_t pop(struct machine *machine)
{
    return machine->depth ? machine->values[--machine->depth] : fail(machine, STEP_FAILED);
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
    const struct registers *registers = machine->input->registers;
    return number < REGISTER_COUNT && registers->known >> number & 1 ? registers->values[number]
                                                                     : fail(machine, STEP_FAILED);
}

static uint64_t read_memory(struct machine *machine, uint64_t address)
{
    uint64_t word;
    if (stack_copy_read(machine->input->stack, address, &word)) return word;
    return fail(machine, address < machine->input->stack->address ? STEP_FAILED : STEP_COPY_ENDED);
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
    uint64_t b = pop(machine), a = pop(machine);
    switch (atom) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return (int64_t)a < (int64_t)b;
    case DW_OP_le: return (int64_t)a <= (int64_t)b;
    case DW_OP_gt: return (int64_t)a > (int64_t)b;
    case DW_OP_ge: return (int64_t)a >= (int64_t)b;
    default: return fail(machine, STEP_FAILED);
    }
}

/* Takes the operands, and returns the value to push. */
static uint64_t operate(struct machine *machine, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31: return operation->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts: return operation->number;
    case DW_OP_breg0 ... DW_OP_breg31: return read_register(machine, operation->atom - DW_OP_breg0) + operation->number;
    case DW_OP_bregx: return read_register(machine, operation->number) + operation->number2;
    case DW_OP_regx: return read_register(machine, operation->number);
    case DW_OP_call_frame_cfa: return machine->input->cfa;
    case DW_OP_deref: return read_memory(machine, pop(machine));
    case DW_OP_plus_uconst: return pop(machine) + operation->number;
    case DW_OP_neg: return -pop(machine);
    case DW_OP_not: return ~pop(machine);
    case DW_OP_dup: return peek(machine, 0);
    case DW_OP_over: return peek(machine, 1);
    case DW_OP_pick: return peek(machine, operation->number);
    case DW_OP_stack_value: return pop(machine);
    default: return combine(machine, operation->atom);
    }
}

static struct machine run(const Dwarf_Op *operations, size_t count, const struct expression_input *input)
{
    struct machine machine = {.input = input};
    for (size_t i = 0; i < count && machine.result == STEP_DONE; i++) {
        if (operations[i].atom == DW_OP_drop) {
            pop(&machine);
            continue;
        }
        uint64_t value = operate(&machine, &operations[i]);
        if (machine.depth < DEEPEST)
            machine.values[machine.depth++] = value;
        else
            fail(&machine, STEP_FAILED);
    }
    return machine;
}

static enum step_result load_location(const struct location *location, const struct expression_input *input,
                                      uint64_t *value)
{
    struct machine machine = run(location->operations, location->count, input);
    *value = pop(&machine);
    uint8_t last = location->operations[location->count - 1].atom;
    if (last != DW_OP_stack_value && last != DW_OP_regx) *value = read_memory(&machine, *value);
    return machine.result;
}

/* After a realigning function pops the frame pointer, GCC's rules still go through it, into the caller's frame. */
static bool is_restored(const struct location *location, const struct expression_input *input)
{
    const struct registers *registers = input->registers;
    int64_t offset;
    if (is_cfa_offset(location, &offset))
        return stack_copy_is_popped(input->stack, registers->values[REGISTER_SP], input->cfa + (uint64_t)offset);
    struct address_range frame = {registers->values[REGISTER_SP], input->cfa};
    return location->operations[location->count - 1].atom == DW_OP_breg0 + REGISTER_FP &&
           registers->known >> REGISTER_FP & 1 && !range_holds(frame, registers->values[REGISTER_FP]);
}

static enum step_result restore_register(Dwarf_Frame *frame, const struct expression_input *input, unsigned number,
                                         uint64_t preserved, uint64_t *value)
{
    struct location location;
    locate(frame, number, &location);
    if (location.count && !is_restored(&location, input)) return load_location(&location, input, value);
    *value = number == REGISTER_SP ? input->cfa : input->registers->values[number];
    uint64_t known = (input->registers->known & preserved) | REGISTER_BIT(REGISTER_SP);
    return known >> number & 1 ? STEP_DONE : STEP_FAILED;
}

enum step_result binary_run_frame_program(const struct frame_rule *rule, const struct stack_copy *stack,
                                          struct registers *registers, uint64_t *cfa)
{
    struct expression_input input = {.stack = stack, .registers = registers};
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(rule->program, &operations, &count) != 0) return STEP_FAILED;
    struct machine machine = run(operations, count, &input);
    input.cfa = pop(&machine);
    if (machine.result != STEP_DONE) return machine.result;
    *cfa = input.cfa;
    /* Registers can be saved far below the CFA, so reading them may succeed although the copy ends in the frame. */
    if (!rule->is_signal && input.cfa > stack->address + stack->size) return STEP_COPY_ENDED;

    struct registers caller = {0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        bool is_pc = number == REGISTER_PC;
        if (number == rule->return_register && !is_pc) continue; /* the call has overwritten it */
        enum step_result result =
            restore_register(rule->program, &input, is_pc ? rule->return_register : number,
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
