#include "os/cpu.h"

#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/user.h>

const unsigned cpu_pthread_tid_offset = 720;
const unsigned cpu_red_zone = 128;

bool cpu_read_state(pid_t tid, struct cpu_state *state)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0) return false;
    *state = (struct cpu_state){
        .registers.values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp, user.r8,
                             user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15, user.rip},
        .registers.known = (1U << REGISTER_COUNT) - 1,
        .pthread = user.fs_base,
        .syscall = (long)user.orig_rax,
        .syscall_result = (long)user.rax,
    };
    return true;
}

bool cpu_set_syscall_result(pid_t tid, long result)
{
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), result) == 0;
}

/* Where the 32-bit displacement at `offset` points, if it ends its instruction. */
static uint64_t relative_target(struct cpu_code code, size_t offset)
{
    int32_t displacement;
    memcpy(&displacement, code.bytes + offset, sizeof displacement);
    return code.address + offset + sizeof displacement + (uint64_t)(int64_t)displacement;
}

uint64_t cpu_getter_global(struct cpu_code function)
{
    static const uint8_t load_rax[] = {0x48, 0x8b, 0x05}; /* mov rax, [rip + displacement] */
    enum {
        LONGEST_PROLOGUE = 16
    };
    const uint8_t *load = memmem(function.bytes, MIN(function.size, LONGEST_PROLOGUE), load_rax, sizeof load_rax);
    if (!load) return 0;
    size_t offset = (size_t)(load - function.bytes) + sizeof load_rax;
    return offset + sizeof(int32_t) <= function.size ? relative_target(function, offset) : 0;
}
