/*
 * The engine that never stops the target. The BPF program samples the threads that are on a CPU. For wall time the
 * poller adds those that are not, which stand still by themselves.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sched.h>

#include "platform/clock.h"
#include "sampler/bpf/code_cache.h"
#include "sampler/bpf/process_map.h"
#include "sampler/bpf/program.h"
#include "sampler/poller.h"
#include "util/alloc.h"
#include "util/macros.h"

/* The program wakes the engine sooner when the ring fills, or something cannot wait. */
#define DRAIN_GAP (40 * MILLISECOND)
/* A thread that left its CPU less than this before a tick, for the sampler, would be running without it. */
#define OWN_WAKING (500 * MICROSECOND)

struct bpf_engine {
    struct poller poller;
    struct program program;
    struct process_map processes;
    struct code_cache code_cache;
    struct ring_buffer *ring;
    uint64_t overflowed; /* as last read from the program */
    bool stopped;
};

static void fill_copier(struct bpf_engine *engine, struct target *target, const struct bpf_sample *sample)
{
    struct copier *copier = &engine->poller.copier;
    const struct snapshot *snapshot = &sample->snapshot;
    const struct snapshot_entry *entries = (const struct snapshot_entry *)(sample + 1);
    copier->snapshot = *snapshot;
    copier->tail = (struct stream_part){entries + snapshot->entry_count,
                                        snapshot->stack_size + snapshot->kernel_count * sizeof(uint64_t)};
    bool has_runtime = snapshot->flags & SNAPSHOT_PYTHON_THREAD && sample->event.runtime < target->runtimes.count;
    copier->runtime = has_runtime ? &target->runtimes.items[sample->event.runtime] : NULL;
    python_stack_clear(&copier->python);
    copier->python.tstate = (struct tstate){.interp = sample->interp, .pthread = sample->pthread};
    for (size_t i = 0; i < snapshot->entry_count; i++) {
        struct snapshot_entry entry = entries[i];
        if (entry.kind != ENTRY_MARKER) entry.value = code_cache_key(&engine->code_cache, entry.value);
        VEC_PUSH(&copier->python.entries, entry);
    }
    python_stack_order(&copier->python, snapshot->eval_style, (unsigned)sample->interpreters);
    copier->snapshot.flags |= copier->python.flags;
}

static struct thread *book_tick(struct poller *poller, struct target *target, const struct bpf_event *event)
{
    struct thread *thread = activity_adopt(&target->activity, event->tid);
    thread->budget.on_cpu.samples++;
    thread->budget.on_cpu.cpu += (uint64_t)poller->tick.period;
    thread->budget.on_cpu.wall += (uint64_t)poller->tick.period;
    return thread;
}

static void take_sample(struct bpf_engine *engine, struct target *target, const struct bpf_sample *sample)
{
    struct poller *poller = &engine->poller;
    if (!stream_has_room(target->stream)) {
        poller->context.counts->overflowed++;
        return;
    }
    struct thread *thread = book_tick(poller, target, &sample->event);
    /* Writable code, as a JIT compiler's, is data to the kernel's counts, so nothing else tells of it. */
    uint64_t pc = sample->snapshot.registers.values[REGISTER_PC];
    if (pc) target_mapping(target, pc);
    /* The mappings are read after the sample, and could name a library that was not there. */
    bool mapped_alike = target_has_maps_of(target, sample->load_counts);
    fill_copier(engine, target, sample);
    if (!mapped_alike) poller->copier.snapshot.registers.values[REGISTER_PC] = 0; /* so the unwind fails */
    poller_deliver(poller, target, thread, sample->event.value);
}

static int take_event(void *state, void *bytes, size_t size)
{
    (void)size;
    struct bpf_engine *engine = state;
    const struct bpf_event *event = bytes;
    struct target *target = process_tree_find(engine->processes.tree, event->pid);
    switch (event->type) {
    case EVENT_SAMPLE:
        if (target) take_sample(engine, target, bytes);
        break;
    case EVENT_RESTED: /* it goes with the thread's next sample */
        engine->poller.context.counts->rested++;
        if (target) book_tick(&engine->poller, target, event);
        break;
    case EVENT_CODE:
        if (target && event->runtime < target->runtimes.count)
            code_cache_receive(&engine->code_cache, target, &target->runtimes.items[event->runtime].runtime, bytes);
        break;
    default: process_map_take(&engine->processes, event);
    }
    return 0;
}

static void drain(struct bpf_engine *engine)
{
    ring_buffer__consume(engine->ring);
    struct capture_counts *counts = engine->poller.context.counts;
    const struct bpf_shared *shared = engine->program.shared;
    uint64_t overflowed = shared->overflowed;
    counts->overflowed += overflowed - EXCHANGE(engine->overflowed, overflowed);

    counts->unreadable_pages = shared->unreadable_pages;
    counts->unfollowed = shared->unfollowed;
    counts->throttles += clocks_take_throttles(&engine->program.clocks);
}

/* A thread that shows as running is the program's to sample, unless it is only waiting for a CPU. */
static void sample_runner(struct poller *poller, struct target *target, struct thread *thread)
{
    struct bpf_engine *engine = (struct bpf_engine *)poller;
    struct bpf_switch left;
    if (bpf_map_lookup_elem(engine->program.switches, &thread->task.tid, &left) != 0 ||
        left.slices != thread->usage.slices || left.time > poller->tick.time - (left.for_sampler ? OWN_WAKING : 0))
        return;
    cpu_budget_book_wait(&thread->budget.runnable, &poller->tick);
    if (left.registers.known)
        copier_copy_all(&poller->copier, target, thread, &left.registers, left.pthread);
    else /* a worker of the kernel's, which has no thread state to find */
        copier_copy_python(&poller->copier, target, thread, 0);
    if (!activity_has_run(thread)) poller_deliver(poller, target, thread, poller->tick.time);
}

static void destroy(void *state)
{
    struct bpf_engine *engine = state;
    ring_buffer__free(engine->ring);
    code_cache_deinit(&engine->code_cache);
    process_map_deinit(&engine->processes);
    program_deinit(&engine->program);
    poller_deinit(&engine->poller);
    free(engine);
}

static uint32_t count_usable_cpus(const struct process_tree *tree)
{
    enum {
        SETS = 8192 / CPU_SETSIZE /* for as many CPUs as Linux supports */
    };
    pid_list threads = {0};
    VEC_EACH (target, &tree->targets) process_list_threads((*target)->pid, &threads);
    cpu_set_t all[SETS] = {0}, own[SETS];
    VEC_EACH (tid, &threads)
        if (sched_getaffinity(*tid, sizeof own, own) == 0) CPU_OR_S(sizeof all, all, all, own);
    VEC_FREE(&threads);
    return (uint32_t)CPU_COUNT_S(sizeof all, all);
}

static bool start(struct bpf_engine *engine, const struct engine_context *context, struct error *error)
{
    if (!program_init(&engine->program, context->options, count_usable_cpus(context->tree), error)) return false;
    engine->ring = ring_buffer__new(engine->program.ring, take_event, engine, NULL);
    if (!engine->ring) return error_set(error, "cannot map the BPF ring: %m; use --engine ptrace");
    poller_init(&engine->poller, context);
    engine->poller.sample_runner = sample_runner;
    engine->processes = (struct process_map){.tree = context->tree, .map = engine->program.processes};
    engine->code_cache = (struct code_cache){
        .shared = engine->program.shared, .tree = context->tree, .sender = &engine->poller.copier.code};

    /* The program follows the forks of a process from the moment that it knows it. Earlier ones are searched for. */
    process_map_update(&engine->processes, clock_now());
    if (!context->own_child) process_tree_restart(context->tree, clock_now());
    process_map_update(&engine->processes, clock_now());
    return true;
}

static void *create(const struct engine_context *context, struct error *error)
{
    struct bpf_engine *engine = alloc_zeroed(1, sizeof *engine);
    if (start(engine, context, error)) return engine;
    destroy(engine);
    return NULL;
}

static int64_t step(void *state, int64_t now)
{
    struct bpf_engine *engine = state;
    drain(engine);
    clocks_follow_cpus(&engine->program.clocks, now);
    int64_t next = poller_counts_waiting(&engine->poller) ? poller_step(&engine->poller, now) : now + DRAIN_GAP;
    int64_t next_update = process_map_update(&engine->processes, now);
    return MIN(MIN(next, next_update), now + DRAIN_GAP);
}

static struct event_source alarm_of(void *state)
{
    return (struct event_source){.kind = EVENT_INPUT, .handle = ((struct bpf_engine *)state)->program.ring};
}

static bool wind_down(void *state)
{
    struct bpf_engine *engine = state;
    if (EXCHANGE(engine->stopped, true)) return false;
    program_stop(&engine->program);
    drain(engine);
    return false;
}

const struct engine engine_bpf = {.name = "bpf",
                                  .exact = true,
                                  .probe = program_probe,
                                  .create = create,
                                  .step = step,
                                  .alarm = alarm_of,
                                  .wind_down = wind_down,
                                  .destroy = destroy};
