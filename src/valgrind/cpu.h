/* What the tool must know of the CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Offsets in Valgrind's copy of the registers. */
struct cpu_registers {
    int stack_pointer, first_argument, second_argument;
};

extern const struct cpu_registers cpu_registers;

/* For the first instruction of a function. */
uint64_t cpu_return_address(uint64_t stack_pointer);

/* False only if no call instruction ends at `address`. `size` bytes of code lie before it. */
bool cpu_may_follow_call(uint64_t address, uint64_t size);
