/* All of the BPF program that depends on the CPU. */
#pragma once

#include <asm/bpf_perf_event.h>

#include "pyprof/registers.h"
#include "sampler/bpf/kernel/task.h"

enum {
    RED_ZONE = 128
};

/* libbpf ignores what follows three underscores. */
struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));
struct task_struct___x86_64 { /* NOLINT(bugprone-reserved-identifier) */
    struct thread_struct thread;
} __attribute__((preserve_access_index));

/* The context of a perf event starts with the registers that it interrupted. */
static __always_inline bool cpu_was_in_kernel(const bpf_user_pt_regs_t *interrupted)
{
    return (interrupted->cs & 3) == 0;
}

static __always_inline uint64_t cpu_pthread(struct task_struct *task)
{
    return ((struct task_struct___x86_64 *)task)->thread.fsbase;
}

/* As they were when the current task last left user mode. */
static __noinline void cpu_read_user_registers(struct registers *registers)
{
    struct pt_regs user;
    bpf_probe_read_kernel(&user, sizeof user, (const void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    uint64_t *to = registers->values;
    to[0] = user.rax, to[1] = user.rdx, to[2] = user.rcx, to[3] = user.rbx, to[4] = user.rsi, to[5] = user.rdi;
    to[6] = user.rbp, to[7] = user.rsp, to[8] = user.r8, to[9] = user.r9, to[10] = user.r10, to[11] = user.r11;
    to[12] = user.r12, to[13] = user.r13, to[14] = user.r14, to[15] = user.r15, to[16] = user.rip;
    registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
}
