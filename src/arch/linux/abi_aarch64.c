/* The ABI of Linux on aarch64. */
#include <elf.h>
#include <signal.h>
#include <sys/syscall.h>

#include "arch/instructions_aarch64.h"
#include "arch/linux/elf_abi.h"

const unsigned cpu_red_zone = 0;
const uint64_t cpu_preserved_registers = (uint64_t)0x7ff << 19; /* x19 to x29 */
const unsigned cpu_pthread_tid_offset = 208;                    /* glibc's */
const unsigned cpu_elf_machine = EM_AARCH64;
const struct cpu_stub_table cpu_stub_table = {.header_size = 32, .stub_sizes = {24, 16}};

uint64_t cpu_plain_address(uint64_t return_address)
{
    enum {
        ADDRESS_BITS = 48
    };
    /* The instruction knows how many bits this kernel leaves for the signature; the mask is for foreign core files. */
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint #7 /* xpaclri, which does nothing on a CPU without pointer authentication */" : "+r"(link));
    return link & (((uint64_t)1 << ADDRESS_BITS) - 1);
}

/* The kernel's trampoline is in the vdso, which has no unwind records. */
size_t cpu_signal_registers(struct cpu_code code, uint64_t address)
{
    static const uint32_t load_number = LOAD_SYSCALL_NUMBER(SYS_rt_sigreturn);
    uint64_t start = (address + 1) & -(uint64_t)INSTRUCTION_SIZE;
    if (instruction_at(code, start) == SVC) start -= INSTRUCTION_SIZE;
    if (instruction_at(code, start) != load_number || instruction_at(code, start + INSTRUCTION_SIZE) != SVC) return 0;
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
}

/* The child of a fork keeps its stack, and so does that of a vfork, although it passes one. */
bool cpu_returns_to_clone(struct cpu_code code, const struct registers *registers, bool has_record)
{
    (void)has_record;                                  /* glibc's record wrongly covers the child too */
    static const uint32_t name_own_stack = 0x910003e1; /* mov x1, sp */
    const uint64_t *values = registers->values, end = code.address + code.size;
    if (instruction_at(code, end - INSTRUCTION_SIZE) != SVC) return false;
    if (values[SYSCALL_NUMBER_REGISTER] == SYS_clone3) return true;
    for (uint64_t at = code.address; at < end; at += INSTRUCTION_SIZE)
        if (instruction_at(code, at) == name_own_stack) return false;
    return values[SYSCALL_NUMBER_REGISTER] == SYS_clone && values[1] == values[REGISTER_SP];
}
