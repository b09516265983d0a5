/*
 * The BPF program. A clock on each CPU interrupts whatever runs there. If that is a thread of a followed process, the
 * program copies its snapshot then and there, on the thread itself: nothing can move, and nothing has to be stopped.
 */
#include "sampler/bpf/kernel/user_memory.h"

/* A BPF object is one translation unit, and the verifier follows inlined code best. */
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#include "cpython/frames.c" /* NOLINT(bugprone-suspicious-include) */
#include "cpython/tstate.c" /* NOLINT(bugprone-suspicious-include) */
#pragma clang attribute pop

#ifdef __TARGET_ARCH_arm64
#include "sampler/bpf/kernel/cpu_aarch64.h"
#else
#include "sampler/bpf/kernel/cpu_x86_64.h"
#endif
#include "sampler/bpf/kernel/python.h"

/* The kernel lets only a program with a GPL-compatible licence read memory. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* A sample that took longer than this is followed by a rest, so that samples take at most a quarter of a CPU. */
enum {
    LONG_SAMPLE_NS = 40000,
    REST_PER_SAMPLE = 3
};

static __always_inline struct bpf_shared *get_shared(void)
{
    return bpf_map_lookup_elem(&shared, &(uint32_t){0});
}

/* NULL unless the current task's process is followed. Sets the event's ids. */
static __always_inline struct bpf_process *current_process(const struct bpf_shared *settings, struct bpf_event *event)
{
    enum {
        FIRST_PID_NAMESPACE = 0xeffffffcU
    }; /* PROC_PID_INIT_INO */
    struct task_struct *task = bpf_get_current_task_btf();
    bool nested = settings->pid_namespace != FIRST_PID_NAMESPACE;
    event->pid = nested ? task_id_in(task->group_leader, settings->pid_namespace) : task->tgid;
    struct bpf_process *process = bpf_map_lookup_elem(&processes, &event->pid);
    if (process) event->tid = nested ? task_id_in(task, settings->pid_namespace) : task->pid;
    return process;
}

static __always_inline void send_event(struct bpf_event *event, enum bpf_event_type type, bool wakes)
{
    event->type = type;
    bpf_ringbuf_output(&ring, event, sizeof *event, ring_wake_flag(wakes));
}

/* A stack ends at the main thread's first frame, or at the thread's descriptor. */
static __always_inline void plan_stack(const struct job *job, struct task_struct *task)
{
    enum {
        LARGEST_STACK = 1 << 30,
        FOREIGN_STACK_GUESS = 64 << 10
    };
    struct snapshot *snapshot = &job->scratch->sample.snapshot;
    cpu_read_user_registers(&snapshot->registers);
    snapshot->stack_address = snapshot->registers.values[REGISTER_SP] - RED_ZONE;
    uint64_t size = task->mm->start_stack - snapshot->stack_address;
    uint64_t to_descriptor = job->scratch->sample.pthread - snapshot->stack_address;
    if (to_descriptor < size) size = to_descriptor;
    if (size > LARGEST_STACK) size = FOREIGN_STACK_GUESS;
    if (size > job->shared->stack_limit) {
        size = job->shared->stack_limit;
        snapshot->flags |= SNAPSHOT_STACK_CUT;
    }
    snapshot->stack_size = (uint32_t)size;
}

static __noinline void send_sample(const struct job *job)
{
    struct scratch *scratch = job->scratch;
    const struct snapshot *snapshot = &scratch->sample.snapshot;
    uint64_t head = sizeof scratch->sample + snapshot->entry_count * sizeof *scratch->entries;
    uint64_t tail = snapshot->kernel_count * sizeof *scratch->kernel_frames;
    barrier_var(head);
    barrier_var(tail);
    if (head > sizeof scratch->sample + sizeof scratch->entries || tail > sizeof scratch->kernel_frames) return;
    uint32_t size = (uint32_t)(head + tail) + snapshot->stack_size + PAGE;
    if (!ring_has_room(job->shared, size)) {
        __sync_fetch_and_add(&job->shared->overflowed, 1);
        return;
    }
    uint64_t backlog = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
    struct bpf_dynptr record;
    if (bpf_ringbuf_reserve_dynptr(&ring, size, 0, &record) != 0) {
        bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
        __sync_fetch_and_add(&job->shared->overflowed, 1);
        return;
    }
    bpf_dynptr_write(&record, 0, &scratch->sample, head, 0);
    bpf_dynptr_write(&record, head + snapshot->stack_size, scratch->kernel_frames, tail, 0);
    uint32_t unreadable = ring_copy_user(job, &record, head, snapshot->stack_address, snapshot->stack_size);
    if (unreadable) __sync_fetch_and_add(&job->shared->unreadable_pages, unreadable);
    bpf_ringbuf_submit_dynptr(&record, ring_wake_flag(scratch->wakes || backlog > job->shared->ring_size / 4));
}

static long runtime_turn(uint32_t index, const struct job *outer)
{
    struct bpf_sample *sample = &outer->scratch->sample;
    const struct bpf_process *process = bpf_map_lookup_elem(&processes, &sample->event.pid);
    if (!process || index >= process->runtime_count || sample->snapshot.entry_count) return true;
    uint64_t at = index;
    barrier_var(at);
    if (at >= BPF_MOST_RUNTIMES) return true;
    sample->event.runtime = index;
    sample->snapshot.flags = 0;
    python_copy(&(struct job){outer->shared, outer->scratch, &process->runtimes[at]});
    return false;
}

static __always_inline void take_sample(bpf_user_pt_regs_t *context, const struct job *job, struct task_struct *task)
{
    struct scratch *scratch = job->scratch;
    struct snapshot *snapshot = &scratch->sample.snapshot;
    __builtin_memset(snapshot, 0, sizeof *snapshot);
    snapshot->pid = scratch->sample.event.pid;
    snapshot->tid = scratch->sample.event.tid;
    scratch->sample.pthread = cpu_pthread(task);
    scratch->process_key = mix(mix((uint64_t)snapshot->pid, task->self_exec_id), task->group_leader->start_time);
    if (!task_is_kernel_worker(task)) {
        bpf_loop(BPF_MOST_RUNTIMES, runtime_turn, (void *)job, 0);
        if (job->shared->native || snapshot_may_be_collecting(snapshot->flags)) plan_stack(job, task);
    }
    if (cpu_was_in_kernel(context)) {
        snapshot->flags |= SNAPSHOT_IN_KERNEL;
        long size =
            job->shared->kernel ? bpf_get_stack(context, scratch->kernel_frames, sizeof scratch->kernel_frames, 0) : 0;
        snapshot->kernel_count = size > 0 ? (uint32_t)size / sizeof *scratch->kernel_frames : 0;
    }
    send_sample(job);
}

static __noinline uint64_t hash_title(const struct task_struct *task)
{
    uint64_t start[16], hash = 0;
    bpf_probe_read_user(start, sizeof start, (const void *)task->mm->arg_start);
#pragma unroll
    for (size_t i = 0; i < sizeof start / sizeof *start; i++) hash = mix(hash, start[i]);
    return hash;
}

/* The engine must read a new title while the process lives. One that keeps changing is left to its periodic check. */
static __always_inline void watch_title(struct bpf_process *process, struct bpf_event *event,
                                        const struct task_struct *task)
{
    enum {
        MOST_TITLE_EVENTS = 32
    };
    if (process->titled_pid != event->pid) process->title_changes = 0; /* a child has its parent's count */
    if (process->title_changes >= MOST_TITLE_EVENTS) return;
    uint64_t hash = hash_title(task);
    if (hash == process->title_hash) return;
    process->title_hash = hash;
    process->titled_pid = event->pid;
    process->title_changes++;
    send_event(event, EVENT_TITLE, true);
}

static __always_inline struct load_counts read_load_counts(const struct loader *loader)
{
    uint32_t present, loads;
    if (bpf_probe_read_user(&present, sizeof present, (const void *)loader->present) != 0 ||
        bpf_probe_read_user(&loads, sizeof loads, (const void *)loader->loads) != 0)
        return (struct load_counts){0};
    return load_counts_of(present, loads);
}

/* Returns the index of a scratch space, or one past the last. Not static, so that the kernel verifies it once. */
__noinline uint32_t claim_scratch(uint32_t count);
__noinline uint32_t claim_scratch(uint32_t count)
{
    enum {
        ATTEMPTS = 8
    };
    for (uint32_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint32_t index = (bpf_get_smp_processor_id() + attempt) % count;
        struct scratch *scratch = bpf_map_lookup_elem(&scratches, &index);
        if (scratch && !__sync_lock_test_and_set(&scratch->in_use, true)) return index;
    }
    return count;
}

SEC("perf_event")
int on_tick(bpf_user_pt_regs_t *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct job job = {.shared = get_shared()};
    int64_t *rest_until = bpf_map_lookup_elem(&rests_until, &(uint32_t){0});
    struct bpf_event event = {0};
    if (!job.shared || !rest_until) return 0;
    struct bpf_process *process = current_process(job.shared, &event);
    uint64_t code_pages = process ? task->mm->exec_vm : 0;
    if (!process || !code_pages) return 0; /* the second in the middle of an exec or an exit */
    if (code_pages != process->code_pages) {
        process->code_pages = code_pages;
        send_event(&event, EVENT_MAPS, true);
    }
    if (!process->runtime_count || bpf_get_prandom_u32() >= job.shared->keep_below) return 0;
    watch_title(process, &event, task);

    event.type = EVENT_SAMPLE;
    event.value = (int64_t)bpf_ktime_get_ns();
    if (event.value >= *rest_until)
        job.scratch = bpf_map_lookup_elem(&scratches, &(uint32_t){claim_scratch(job.shared->scratch_count)});
    if (!job.scratch) {
        if (ring_has_room(job.shared, 0)) send_event(&event, EVENT_RESTED, false);
        return 0;
    }
    job.scratch->sample.event = event;
    struct load_counts counts = process->loader.loads ? read_load_counts(&process->loader) : (struct load_counts){0};
    job.scratch->sample.load_counts = counts;
    job.scratch->wakes = counts.loads != process->loads; /* the engine must see a new library while it is there */
    process->loads = counts.loads;
    take_sample(context, &job, task);
    __sync_lock_test_and_set(&job.scratch->in_use, false); /* unlike a store, it comes after all earlier accesses */
    int64_t end = (int64_t)bpf_ktime_get_ns(), took = end - event.value;
    if (took > LONG_SAMPLE_NS) *rest_until = end + REST_PER_SAMPLE * (took - LONG_SAMPLE_NS);
    return 0;
}

SEC("raw_tracepoint/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *child = (struct task_struct *)context->args[1];
    struct bpf_shared *settings = get_shared();
    struct bpf_event event = {0};
    if (!settings || BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid)) return 0;
    struct bpf_process *parent = current_process(settings, &event);
    if (!parent || (parent->runtime_count && !settings->subprocesses)) return 0;
    event.runtime = parent->runtime_count;
    event.tid = event.pid;
    event.pid = task_id_in(child, settings->pid_namespace);
    if (bpf_map_update_elem(&processes, &event.pid, parent, BPF_ANY) == 0)
        send_event(&event, EVENT_FORK, false);
    else
        __sync_fetch_and_add(&settings->unfollowed, 1);
    return 0;
}

SEC("raw_tracepoint/sched_process_exec")
int on_exec(void)
{
    struct bpf_shared *settings = get_shared();
    struct bpf_event event = {0};
    struct bpf_process *process = settings ? current_process(settings, &event) : NULL;
    if (!process) return 0;
    process->runtime_count = 0;
    struct task_struct *task = bpf_get_current_task_btf();
    event.value = (int64_t)(task->signal->sum_sched_runtime + task->se.sum_exec_runtime);
    send_event(&event, EVENT_EXEC, true);
    return 0;
}

SEC("raw_tracepoint/sched_process_exit")
int on_exit(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct bpf_shared *settings = get_shared();
    struct bpf_event event = {0};
    if (!settings || !current_process(settings, &event)) return 0;
    if (task->signal->live.counter) {
        send_event(&event, EVENT_THREAD_EXIT, false);
    } else if (bpf_map_delete_elem(&processes, &event.pid) == 0) {
        event.value = (int64_t)(task->signal->sum_sched_runtime + task->se.sum_exec_runtime);
        send_event(&event, EVENT_PROCESS_EXIT, false);
    }
    return 0;
}

/* Only for wall time. /proc cannot tell where a thread stands while it waits for a CPU. */
SEC("raw_tracepoint/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *next = (struct task_struct *)context->args[2];
    struct task_struct *task = bpf_get_current_task_btf();
    struct bpf_shared *settings = get_shared();
    struct bpf_event event = {0};
    if (!settings || !current_process(settings, &event)) return 0;
    struct bpf_switch left = {.time = (int64_t)bpf_ktime_get_ns(),
                              .slices = task->sched_info.pcount,
                              .for_sampler = task_id_in(next, settings->pid_namespace) == settings->sampler};
    if (!task_is_kernel_worker(task)) {
        left.pthread = cpu_pthread(task);
        cpu_read_user_registers(&left.registers);
    }
    bpf_map_update_elem(&switches, &event.tid, &left, BPF_ANY);
    return 0;
}
