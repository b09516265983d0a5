#include "platform/linux/thread_registers.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "platform/linux/syscalls.h"

struct cpu_state cpu_saved_state(const void *saved)
{
    struct user_regs_struct user;
    memcpy(&user, saved, sizeof user);
    return (struct cpu_state){
        .registers.values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp, user.r8,
                             user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15, user.rip},
        .registers.known = REGISTER_BIT(REGISTER_COUNT) - 1,
        .pthread = user.fs_base,
        .syscall = (long)user.orig_rax,
        .syscall_result = (long)user.rax,
        .syscall_arguments = {user.rdi, user.rsi, user.rdx, user.r10, user.r8, user.r9},
    };
}

void cpu_find_syscall(struct cpu_state *state, struct cpu_code code)
{
    (void)state, (void)code; /* the registers already show the call */
}

bool cpu_was_waiting(const struct cpu_state *state)
{
    long result = state->syscall_result;
    return state->syscall >= 0 && (result == -EINTR || syscall_result_restarts(result));
}

bool cpu_read_state(pid_t tid, struct cpu_state *state)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0) return false;
    *state = cpu_saved_state(&user);
    return true;
}

/* After `int 0x80` the numbers and the registers are those of 32-bit programs. */
bool cpu_recover_call(pid_t tid, struct cpu_state *state)
{
    static const uint8_t syscall_instruction[] = {0x0f, 0x05};
    long word = ptrace(PTRACE_PEEKTEXT, tid, state->registers.values[REGISTER_PC] - sizeof word, NULL);
    const uint8_t *end = (const uint8_t *)(&word + 1);
    return memcmp(end - sizeof syscall_instruction, syscall_instruction, sizeof syscall_instruction) == 0;
}

bool cpu_can_recover_calls(void)
{
    return true;
}

bool cpu_can_recover_calls_of(pid_t pid)
{
    (void)pid;
    return true;
}

bool cpu_restart_syscall(pid_t tid, const struct cpu_state *state, int signal)
{
    (void)state, (void)signal; /* the kernel itself fails the call if a handler runs */
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)-ERESTARTNOHAND) == 0;
}
