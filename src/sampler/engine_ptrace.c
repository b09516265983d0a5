/* The engine that stops each running thread for as long as the copy takes. */
#include <sched.h>

#include "platform/access.h"
#include "platform/clock.h"
#include "platform/linux/return_path.h"
#include "platform/linux/syscalls.h"
#include "platform/thread_stop.h"
#include "sampler/poller.h"
#include "util/alloc.h"
#include "util/macros.h"

/* A thread on another CPU stops within this time; to sleep meanwhile would double its pause. */
#define SPIN_FOR (100 * MICROSECOND)
#define OVERDUE_AFTER (20 * MILLISECOND)

/* After a long copy, the thread runs undisturbed this many times as long. */
enum {
    REST_PER_COPY = 3
};

struct stop {
    struct thread_stop trace;
    thread_id requested_tid;
    int64_t overdue_at;
};

struct ptrace_engine {
    struct poller poller;
    VEC(struct stop) pending;
    bool sampling;
};

/* Returns whether the thread is free. */
static bool copy_and_release(struct ptrace_engine *engine, struct stop *stop, struct target *target,
                             struct thread *thread)
{
    struct poller *poller = &engine->poller;
    const struct cpu_state *state = &stop->trace.state;
    const uint64_t *registers = state->registers.values;
    int64_t start = clock_now();
    copier_copy_all(&poller->copier, target, thread, &state->registers, state->pthread);
    bool released = thread_stop_release(&stop->trace, &(struct process_hints){&target->maps, &target->gadgets});
    if (!released && !stop->trace.completion) return false;
    int64_t end = clock_now();

    if (state->syscall >= 0) {
        struct thread_block call = {
            .syscall = state->syscall, .sp = registers[REGISTER_SP], .pc = registers[REGISTER_PC]};
        activity_note_call(thread, &call);
        poller->copier.snapshot.flags |= SNAPSHOT_IN_KERNEL;
        if (!released) thread->wait = syscall_wait_reason(&call);
    }
    thread->finishing = !released;
    thread->rest_until = end + REST_PER_COPY * (end - start);
    poller_deliver(poller, target, thread, poller->tick.time);
    return released;
}

/* Returns whether the stop is over and done with. */
static bool attend(struct ptrace_engine *engine, struct stop *stop, int64_t now)
{
    bool overdue = now > stop->overdue_at;
    if (overdue) stop->overdue_at = now + (stop->trace.completion ? SECOND : OVERDUE_AFTER);
    enum thread_stop_event event = thread_stop_poll(&stop->trace, overdue);
    struct target *target = process_tree_find(engine->poller.context.tree, stop->trace.pid);
    struct thread *thread = target ? activity_thread(&target->activity, stop->requested_tid) : NULL;
    if (thread && thread->finishing) thread->finishing = thread_stop_is_finishing_call(&stop->trace);
    if (event == THREAD_STOP_PENDING) return false;
    if (event == THREAD_STOP_STOPPED) {
        bool wanted = engine->sampling && thread && stop->trace.tid == stop->requested_tid;
        if (!(wanted ? copy_and_release(engine, stop, target, thread) : thread_stop_release(&stop->trace, NULL)))
            return false;
    }
    if (thread) thread->stopping = thread->finishing = false;
    return true;
}

static void attend_pending(struct ptrace_engine *engine)
{
    size_t kept = 0;
    VEC_EACH (stop, &engine->pending)
        if (!attend(engine, stop, clock_now())) engine->pending.items[kept++] = *stop;
    engine->pending.count = kept;
}

static bool request_stop(struct ptrace_engine *engine, const struct stop *stop, struct thread *thread)
{
    enum thread_stop_outcome request = thread_stop_request(&stop->trace, engine->pending.count > 0);
    if (request == THREAD_STOP_MISSED && engine->pending.count) { /* one of those may have got in the way */
        thread_stop_acknowledge();
        attend_pending(engine);
        request = thread_stop_request(&stop->trace, engine->pending.count > 0);
    }
    if (request == THREAD_STOP_DENIED) {
        engine->poller.context.counts->denied += thread->budget.on_cpu.samples + thread->budget.runnable.samples;
        thread->budget.on_cpu = thread->budget.runnable = (struct sample_weights){0};
    }
    return request == THREAD_STOP_REQUESTED;
}

static void sample_runner(struct poller *poller, struct target *target, struct thread *thread)
{
    struct ptrace_engine *engine = (struct ptrace_engine *)poller;
    int64_t now = clock_now();
    if (!poller_book(poller, thread) || thread->stopping || now < thread->rest_until) return;
    if (thread->task.is_kernel_worker) { /* a stop would wake it, and keep it from going idle */
        copier_copy_python(&poller->copier, target, thread, 0);
        poller->copier.snapshot.flags |= SNAPSHOT_IN_KERNEL;
        poller_deliver(poller, target, thread, poller->tick.time);
        return;
    }
    struct stop stop = {
        .trace = {.pid = target->pid, .tid = thread->task.tid, .own_child = target->pid == poller->context.own_child},
        .requested_tid = thread->task.tid,
        .overdue_at = now + OVERDUE_AFTER,
    };
    if (!request_stop(engine, &stop, thread)) return;
    thread->stopping = true;

    /* A thread that shares our CPU cannot stop until we sleep. */
    int64_t spin_until = thread->processor == sched_getcpu() ? now : now + SPIN_FOR;
    for (; now < spin_until; now = clock_now())
        if (attend(engine, &stop, now)) return;
    VEC_PUSH(&engine->pending, stop);
}

bool engine_ptrace_check(const struct process_tree *tree, struct error *error)
{
    VEC_EACH (target, &tree->targets)
        if (!(*target)->parent && !thread_stop_check_process((*target)->pid, error)) return false;
    return thread_stop_check_kernel(error);
}

static void *create(const struct engine_context *context, struct error *error)
{
    if (!engine_ptrace_check(context->tree, error)) return NULL;
    VEC_EACH (target, &context->tree->targets)
        if (!context->own_child && !(*target)->parent && !access_check_untraced((*target)->pid, error)) return NULL;
    struct ptrace_engine *engine = alloc_zeroed(1, sizeof *engine);
    poller_init(&engine->poller, context);
    engine->poller.sample_runner = sample_runner;
    engine->sampling = true;
    return engine;
}

static int64_t step(void *state, int64_t now)
{
    struct ptrace_engine *engine = state;
    /* The tick comes first: it would find a thread that we had just let go on a CPU too often. */
    int64_t next = poller_step(&engine->poller, now);
    attend_pending(engine);
    return next;
}

static bool wind_down(void *state)
{
    struct ptrace_engine *engine = state;
    engine->sampling = false;
    attend_pending(engine);
    return engine->pending.count > 0;
}

static bool must_hold_on(void *state)
{
    struct ptrace_engine *engine = state;
    VEC_EACH (stop, &engine->pending)
        if (thread_stop_needs_tracer(&stop->trace)) return true;
    return false;
}

static void destroy(void *state)
{
    struct ptrace_engine *engine = state;
    poller_deinit(&engine->poller);
    VEC_FREE(&engine->pending);
    free(engine);
}

const struct engine engine_ptrace = {.name = "ptrace",
                                     .exact = true,
                                     .polls = true,
                                     .probe = thread_stop_check_kernel,
                                     .create = create,
                                     .step = step,
                                     .held_cpu = poller_held_cpu,
                                     .wind_down = wind_down,
                                     .must_hold_on = must_hold_on,
                                     .destroy = destroy};
