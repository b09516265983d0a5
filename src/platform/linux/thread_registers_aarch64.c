#include "platform/linux/thread_registers.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/instructions_aarch64.h"
#include "platform/linux/syscalls.h"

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
