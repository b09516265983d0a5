/* The few members of the kernel's structs that the program reads. libbpf finds their real offsets when it loads it. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned level;
    struct upid numbers[1];
};
struct mm_struct {
    unsigned long start_stack, arg_start, exec_vm;
};
typedef struct {
    int counter;
} atomic_t;
struct signal_struct {
    atomic_t live;
    unsigned long long sum_sched_runtime;
};
struct sched_entity {
    unsigned long long sum_exec_runtime;
};
struct sched_info {
    unsigned long pcount;
};
struct task_struct {
    int pid, tgid;
    unsigned flags;
    unsigned long long self_exec_id, start_time;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct signal_struct *signal;
    struct sched_entity se;
    struct sched_info sched_info;
};
#pragma clang attribute pop

/*
 * A thread that the kernel runs for the process, as io_uring and vhost do. It never enters user mode: its user
 * registers and thread pointer are copies of its creator's.
 */
static __always_inline bool task_is_kernel_worker(const struct task_struct *task)
{
    enum {
        PF_IO_WORKER = 0x10,
        PF_USER_WORKER = 0x4000 /* from Linux 6.4; from 5.17 until then the bit is unused */
    };
    return task->flags & (PF_IO_WORKER | PF_USER_WORKER);
}

/* The task's id in the given PID namespace, or 0 if it is not visible there. */
static __noinline int32_t task_id_in(struct task_struct *task, uint32_t namespace)
{
    enum {
        DEEPEST_NAMESPACE = 32
    };
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned depth = BPF_CORE_READ(pid, level);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
    for (uint64_t level = 0; level <= depth && level <= DEEPEST_NAMESPACE; level++) {
        struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == namespace) return BPF_CORE_READ(number, nr);
    }
    return 0;
}
