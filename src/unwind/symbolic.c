#include "unwind/symbolic.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t)
};

static const struct symbolic_value unknown = {.root = ROOT_UNKNOWN};

void symbolic_init(struct symbolic_state *state)
{
    *state = (struct symbolic_state){0};
    for (unsigned number = 0; number <= CPU_NO_REGISTER; number++) state->registers[number].root = (uint8_t)number;
}

bool symbolic_difference(struct symbolic_value a, struct symbolic_value b, int64_t *difference)
{
    if (a.root == ROOT_UNKNOWN || a.root != b.root || a.loads != b.loads) return false;
    *difference = (int64_t)a.offsets[a.loads] - b.offsets[a.loads];
    return memcmp(a.offsets, b.offsets, a.loads * sizeof *a.offsets) == 0;
}

struct symbolic_value symbolic_source(struct symbolic_value value)
{
    if (!value.loads || value.offsets[value.loads]) return unknown;
    value.loads--;
    return value;
}

static struct symbolic_value plus(struct symbolic_value value, int32_t offset)
{
    int32_t *last = &value.offsets[value.loads];
    return __builtin_add_overflow(*last, offset, last) ? unknown : value;
}

static struct symbolic_store *find_store(struct symbolic_state *state, struct symbolic_value address)
{
    int64_t difference;
    for (size_t i = 0; i < state->store_count; i++)
        if (symbolic_difference(state->stores[i].address, address, &difference) && !difference)
            return &state->stores[i];
    return NULL;
}

static struct symbolic_value load(struct symbolic_state *state, struct symbolic_value address)
{
    const struct symbolic_store *stored = find_store(state, address);
    if (stored) return stored->value;
    if (address.root >= ROOT_UNKNOWN || address.loads == SYMBOLIC_MOST_LOADS) return unknown;
    address.offsets[++address.loads] = 0;
    return address;
}

/* Only the first few stores are kept, which are those of the prologue. */
static void store(struct symbolic_state *state, struct symbolic_value address, struct symbolic_value value)
{
    struct symbolic_store *stored = find_store(state, address);
    if (stored)
        stored->value = value;
    else if (value.root != ROOT_UNKNOWN && address.root != ROOT_UNKNOWN && state->store_count < SYMBOLIC_MOST_STORES)
        state->stores[state->store_count++] = (struct symbolic_store){address, value};
}

static void push(struct symbolic_state *state, struct symbolic_value value)
{
    state->registers[REGISTER_SP] = plus(state->registers[REGISTER_SP], -WORD);
    store(state, state->registers[REGISTER_SP], value);
}

static void pop(struct symbolic_state *state, unsigned into)
{
    struct symbolic_value value = load(state, state->registers[REGISTER_SP]);
    state->registers[REGISTER_SP] = plus(state->registers[REGISTER_SP], WORD);
    state->registers[into] = value;
}

static void align(struct symbolic_state *state, int32_t alignment)
{
    state->before_aligning = state->registers[REGISTER_SP];
    state->registers[REGISTER_SP] =
        state->alignment || alignment <= 0 ? unknown : (struct symbolic_value){.root = ROOT_ALIGNED};
    state->alignment = alignment;
}

static void transfer(struct symbolic_state *state, const struct cpu_instruction *instruction)
{
    bool loads = instruction->operation == CPU_LOAD;
    struct symbolic_value *registers = state->registers,
                          *base = &registers[loads ? instruction->from : instruction->to];
    struct symbolic_value address = plus(*base, instruction->offset);
    const uint8_t moved[] = {loads ? instruction->to : instruction->from, instruction->second};
    *base = plus(*base, instruction->advance);
    for (size_t i = 0; i <= instruction->is_pair; i++, address = plus(address, WORD)) {
        if (loads)
            registers[moved[i]] = instruction->is_partial ? unknown : load(state, address);
        else if (!instruction->is_partial || !i)
            store(state, address, instruction->is_partial ? unknown : registers[moved[i]]);
    }
}

void symbolic_run(struct symbolic_state *state, const struct cpu_instruction *instruction)
{
    struct symbolic_value *registers = state->registers, *to = &registers[instruction->to];
    struct symbolic_value from = registers[instruction->from];
    switch (instruction->operation) {
    case CPU_PUSH: push(state, from); break;
    case CPU_POP: pop(state, instruction->to); break;
    case CPU_SET: *to = plus(from, instruction->offset); break;
    case CPU_LOAD:
    case CPU_STORE: transfer(state, instruction); break;
    case CPU_ALIGN: align(state, instruction->offset); break;
    case CPU_LEAVE:
        registers[REGISTER_SP] = registers[REGISTER_FP];
        pop(state, REGISTER_FP);
        break;
    case CPU_CALL:
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            if (number != REGISTER_SP && !(cpu_preserved_registers >> number & 1)) registers[number] = unknown;
        break;
    default: break;
    }
    registers[CPU_NO_REGISTER] = unknown;
}
