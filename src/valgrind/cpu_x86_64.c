#include "valgrind/cpu.h"

#include <libvex_guest_amd64.h>
#include <stddef.h>

#include "valgrind/client_memory.h"

const struct cpu_registers cpu_registers = {
    .stack_pointer = offsetof(VexGuestAMD64State, guest_RSP),
    .first_argument = offsetof(VexGuestAMD64State, guest_RDI),
    .second_argument = offsetof(VexGuestAMD64State, guest_RSI),
};

uint64_t cpu_return_address(uint64_t stack_pointer)
{
    return memory_word(&client_memory, stack_pointer, 0);
}

bool cpu_may_follow_call(uint64_t address, uint64_t size)
{
    enum {
        DIRECT = 0xe8,
        DIRECT_SIZE = 5,
        INDIRECT = 0xff, /* with 2 in the middle bits of the next byte */
        LONGEST_INDIRECT = 7
    };
    const uint8_t *end = (const uint8_t *)address;
    if (size >= DIRECT_SIZE && *(end - DIRECT_SIZE) == DIRECT) return true;
    for (uint64_t back = 2; back <= LONGEST_INDIRECT && back <= size; back++)
        if (*(end - back) == INDIRECT && (*(end - back + 1) >> 3 & 7) == 2) return true;
    return false;
}
