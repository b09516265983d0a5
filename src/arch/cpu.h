/*
 * All that depends on the CPU. A port to a CPU implements this header, and adds a file of constants to
 * pyprof/registers.h. The last part depends on the operating system too, and is implemented in that system's folder.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pyprof/registers.h"

/* Bytes of a file or a process, usually machine code, with their address. */
struct cpu_code {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of the first byte */
};

/* The address of the global that a function of the form `return global;` reads, or 0. */
uint64_t cpu_getter_global(struct cpu_code code);

/* The address of the pointer that `stub` jumps through; 0 if that is not one whole stub. */
uint64_t cpu_stub_slot(struct cpu_code stub);

enum {
    CPU_REFERENCE_SIZE = 4,           /* bytes that cpu_find_reference looks at for each offset */
    CPU_SIGNAL_CODE_REACH = 12,       /* bytes on each side that cpu_signal_registers needs */
    CPU_CLONE_CODE_SIZE = 16,         /* bytes that cpu_returns_to_clone needs */
    CPU_STACK_ALIGNMENT = 16,         /* of the stack pointer before a call */
    CPU_NO_REGISTER = REGISTER_COUNT, /* stands for any value or place that is not tracked */
};

/* What an instruction does to the flow of control, and to the registers that can hold a stack address. */
enum cpu_operation {
    CPU_OTHER,
    CPU_NOTHING,
    CPU_CALL,
    CPU_JUMP,
    CPU_BRANCH, /* a conditional jump */
    CPU_RETURN, /* to the address in `from`; without one, on the stack */
    CPU_TRAP,
    CPU_PUSH,  /* `from` */
    CPU_POP,   /* into `to` */
    CPU_LEAVE, /* copies the frame pointer to the stack pointer, then pops it */
    CPU_SET,   /* to = from + offset */
    CPU_LOAD,  /* to = *(from + offset) */
    CPU_STORE, /* *(to + offset) = from */
    CPU_ALIGN, /* rounds the stack pointer down to a multiple of `offset` */
};

struct cpu_instruction {
    enum cpu_operation operation;
    uint8_t size, to, from;
    int32_t offset;

    /* For a load or a store. */
    bool is_pair; /* it moves `second` too, in the next word */
    uint8_t second;
    bool is_partial; /* it moves less than whole words */
    int32_t advance; /* is then added to the register that gave the address */

    uint64_t target;    /* of a direct call, jump or branch; else 0 */
    uint64_t reference; /* the target, or another address or wide constant that the instruction holds; else 0 */
};

/* False unless `code` holds a whole instruction at `address`. */
bool cpu_decode(struct cpu_code code, uint64_t address, struct cpu_instruction *instruction);

/*
 * Searches from `offset` on for bytes that, as part of an instruction, would refer to an address in [first, first +
 * count). Returns their offset, or the size of the code. It is much quicker than decoding, but gives false matches.
 */
size_t cpu_find_reference(struct cpu_code code, size_t offset, uint64_t first, uint32_t count);

/* The ABI. */

/* Bytes below the stack pointer that a function may use. */
extern const unsigned cpu_red_zone;
/* One bit for each register that a function hands back to its caller unchanged. */
extern const uint64_t cpu_preserved_registers;
/* Where the C library keeps the kernel's thread id in what a pthread_t points to. */
extern const unsigned cpu_pthread_tid_offset;

/*
 * Whether `code` ends in the system call that makes a thread, given registers with a result of 0. `has_record` says
 * whether an unwind record covers what follows.
 */
bool cpu_returns_to_clone(struct cpu_code code, const struct registers *registers, bool has_record);

/*
 * If `address` is in, or just before, code that returns from a signal handler and has no unwind record: how far above
 * the stack pointer the interrupted registers lie, in DWARF's order. Else 0. `code` is what surrounds the address.
 */
size_t cpu_signal_registers(struct cpu_code code, uint64_t address);

/* A return address without the signature that the CPU may have put into its spare bits. */
uint64_t cpu_plain_address(uint64_t return_address);
