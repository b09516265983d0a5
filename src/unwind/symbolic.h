/* Running instructions on unknown values, far enough to follow the stack pointer and what is saved beside it. */
#pragma once

#include "arch/cpu.h"

enum {
    ROOT_UNKNOWN = CPU_NO_REGISTER,
    ROOT_ALIGNED, /* the stack pointer as the last CPU_ALIGN left it */
    SYMBOLIC_MOST_LOADS = 2,
    SYMBOLIC_MOST_STORES = 16,
};

/* With no load, root + offsets[0]. With one, the word there + offsets[1]; and so on. */
struct symbolic_value {
    uint8_t root; /* a register as it was at the start, or one of the above */
    uint8_t loads;
    int32_t offsets[SYMBOLIC_MOST_LOADS + 1];
};

struct symbolic_state {
    struct symbolic_value registers[REGISTER_COUNT + 1]; /* the last, CPU_NO_REGISTER, stays unknown */
    struct symbolic_value before_aligning;
    int32_t alignment;
    uint32_t store_count;
    struct symbolic_store {
        struct symbolic_value address, value;
    } stores[SYMBOLIC_MOST_STORES];
};

void symbolic_init(struct symbolic_state *state);
/* Changes the registers as the instruction does. A call is taken to return. */
void symbolic_run(struct symbolic_state *state, const struct cpu_instruction *instruction);

/* `a` less `b`, if that is a known constant. */
bool symbolic_difference(struct symbolic_value a, struct symbolic_value b, int64_t *difference);
/* The address from which `value` was loaded, unchanged. Unknown if it was not. */
struct symbolic_value symbolic_source(struct symbolic_value value);
