/* What the tool must know of the CPU. */
#pragma once

/* Offsets in Valgrind's copy of the registers. */
struct cpu_registers {
    int stack_pointer, first_argument, second_argument;
};

extern const struct cpu_registers cpu_registers;
