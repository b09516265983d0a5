/* The ABI of Linux on x86-64. */
#include <elf.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/cpu.h"
#include "arch/linux/elf_abi.h"

const unsigned cpu_red_zone = 128;
const uint64_t cpu_preserved_registers = 1U << 3 | REGISTER_BIT(REGISTER_FP) | 0xfU << 12; /* rbx, rbp, r12 to r15 */
const unsigned cpu_pthread_tid_offset = 720;                                               /* glibc's */
const unsigned cpu_elf_machine = EM_X86_64;
const struct cpu_stub_table cpu_stub_table = {.stub_sizes = {8, 16}};

uint64_t cpu_plain_address(uint64_t return_address)
{
    return return_address;
}

size_t cpu_signal_registers(struct cpu_code code, uint64_t address)
{
    (void)code, (void)address; /* the C library's trampoline has an unwind record */
    return 0;
}

bool cpu_returns_to_clone(struct cpu_code code, const struct registers *registers, bool has_record)
{
    (void)registers;
    enum {
        SIZE = 7
    };
    /* mov eax, NUMBER; syscall */
    static const uint8_t calls[][SIZE] = {{0xb8, SYS_clone, 0, 0, 0, 0x0f, 0x05},
                                          {0xb8, SYS_clone3 & 0xff, SYS_clone3 >> 8, 0, 0, 0x0f, 0x05}};
    if (code.size < SIZE || has_record) return false; /* a fork has a record, and keeps its stack */
    const uint8_t *last = code.bytes + code.size - SIZE;
    return memcmp(last, calls[0], SIZE) == 0 || memcmp(last, calls[1], SIZE) == 0;
}
