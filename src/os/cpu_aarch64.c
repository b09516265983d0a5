/* Threads on aarch64. decode_aarch64.c has the machine code, and restart_aarch64.c the restarting of system calls. */
#include "os/cpu.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "os/instructions_aarch64.h"
#include "os/syscalls.h"

const unsigned cpu_pthread_tid_offset = 208;
const unsigned cpu_red_zone = 0;
const uint64_t cpu_preserved_registers = (uint64_t)0x7ff << 19; /* x19 to x29 */
const unsigned cpu_elf_machine = EM_AARCH64;

/* The thread pointer does not give the pthread_t, which lies below it by a size that each glibc chooses anew. */
struct cpu_state cpu_saved_state(const void *saved)
{
    struct cpu_state state = {.registers.known = REGISTER_BIT(REGISTER_COUNT) - 1, .syscall = -1};
    memcpy(state.registers.values, saved, sizeof state.registers.values); /* they are in DWARF's order */
    return state;
}

/*
 * Before a thread stops or dumps core, the kernel forgets which call it was in. If that is to be started again, it also
 * puts back the first argument, and moves the program counter back to the `svc`.
 */
void cpu_find_syscall(struct cpu_state *state, struct cpu_code code)
{
    uint64_t *values = state->registers.values;
    bool restarts = instruction_at(code, values[REGISTER_PC]) == SVC;
    if (!restarts && instruction_at(code, values[REGISTER_PC] - INSTRUCTION_SIZE) != SVC) return;
    if (values[SYSCALL_NUMBER_REGISTER] == SYS_rt_sigreturn) return;
    state->syscall = (int32_t)values[SYSCALL_NUMBER_REGISTER];
    state->syscall_result = restarts ? -ERESTARTSYS : (long)values[REGISTER_RESULT];
    memcpy(state->syscall_arguments, values, sizeof state->syscall_arguments);
    if (restarts) values[REGISTER_PC] += INSTRUCTION_SIZE; /* as /proc shows it */
}

bool cpu_was_waiting(const struct cpu_state *state)
{
    return state->syscall >= 0 && (state->syscall_result == -EINTR || syscall_result_restarts(state->syscall_result));
}

bool cpu_read_state(pid_t tid, struct cpu_state *state)
{
    struct user_regs_struct user;
    struct iovec room = {&user, sizeof user};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room) != 0) return false;
    if (room.iov_len != sizeof user) memset(&user, 0, sizeof user); /* it has become a 32-bit program */
    *state = cpu_saved_state(&user);

    /* Unlike process_vm_readv, this can read code that is mapped for executing only. */
    uint64_t address = user.pc - INSTRUCTION_SIZE;
    long word = ptrace(PTRACE_PEEKTEXT, tid, (void *)address, NULL);
    cpu_find_syscall(state, (struct cpu_code){(const uint8_t *)&word, sizeof word, address});
    return true;
}

uint64_t cpu_plain_address(uint64_t return_address)
{
    enum {
        ADDRESS_BITS = 48
    };
    /* The instruction knows how many bits this kernel leaves for the signature; the mask serves for others' cores. */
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

/* The child of a fork keeps its stack, and so does that of a vfork, although it names one. */
bool cpu_returns_to_clone(struct cpu_code code, const struct registers *registers, bool has_record)
{
    (void)has_record;                                  /* glibc's covers the child too, wrongly */
    static const uint32_t name_own_stack = 0x910003e1; /* mov x1, sp */
    const uint64_t *values = registers->values, end = code.address + code.size;
    if (instruction_at(code, end - INSTRUCTION_SIZE) != SVC) return false;
    if (values[SYSCALL_NUMBER_REGISTER] == SYS_clone3) return true;
    for (uint64_t at = code.address; at < end; at += INSTRUCTION_SIZE)
        if (instruction_at(code, at) == name_own_stack) return false;
    return values[SYSCALL_NUMBER_REGISTER] == SYS_clone && values[1] == values[REGISTER_SP];
}
