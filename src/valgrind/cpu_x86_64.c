#include "valgrind/cpu.h"

#include <libvex_guest_amd64.h>
#include <stddef.h>

const struct cpu_registers cpu_registers = {
    .stack_pointer = offsetof(VexGuestAMD64State, guest_RSP),
    .first_argument = offsetof(VexGuestAMD64State, guest_RDI),
    .second_argument = offsetof(VexGuestAMD64State, guest_RSI),
};
