/* All of the BPF program that depends on the CPU. */
#pragma once

#include <asm/bpf_perf_event.h>

#include "pyprof/registers.h"
#include "sampler/bpf/kernel/task.h"

enum {
    RED_ZONE = 0
};

/* libbpf ignores what follows three underscores. */
struct task_struct___aarch64 { /* NOLINT(bugprone-reserved-identifier) */
    struct robust_list_head *robust_list;
} __attribute__((preserve_access_index));

/* The context of a perf event starts with the registers that it interrupted. */
static __always_inline bool cpu_was_in_kernel(const bpf_user_pt_regs_t *interrupted)
{
    return (interrupted->pstate & PSR_MODE_MASK) != PSR_MODE_EL0t;
}

/*
 * The thread pointer lies above the pthread_t by a size that each glibc chooses anew. But each thread tells the kernel
 * of its list of robust locks, whose place in there is fixed.
 */
static __always_inline uint64_t cpu_pthread(struct task_struct *task)
{
    enum {
        ROBUST_LIST_OFFSET = 224
    };
    uint64_t list = (uint64_t)BPF_CORE_READ((struct task_struct___aarch64 *)task, robust_list);
    return list ? list - ROBUST_LIST_OFFSET : 0;
}

/* As they were when the current task last left user mode. The kernel keeps them in DWARF's order. */
static __noinline void cpu_read_user_registers(struct registers *registers)
{
    bpf_probe_read_kernel(registers->values, sizeof registers->values,
                          (const void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
}
