/* The engine that stops each running thread for as long as the copy takes. */
#include "platform/access.h"
#include "sampler/poller.h"
#include "sampler/stopper.h"
#include "util/alloc.h"

/* After a long copy, the thread runs undisturbed this many times as long. */
enum {
    REST_PER_COPY = 3
};

struct ptrace_engine {
    struct poller poller;
    struct stopper stopper;
};

static void deliver(void *context, struct target *target, struct thread *thread, const struct cpu_state *state,
                    int64_t pause)
{
    struct poller *poller = context;
    if (state->syscall >= 0) {
        const uint64_t *registers = state->registers.values;
        struct thread_block call = {
            .syscall = state->syscall, .sp = registers[REGISTER_SP], .pc = registers[REGISTER_PC]};
        os_thread_note_call(&thread->task, &call);
        poller->copier.snapshot.flags |= SNAPSHOT_IN_KERNEL;
        if (thread->finishing) thread->wait = thread_block_reason(&call);
    }
    thread->rest_until = clock_now() + REST_PER_COPY * pause;
    poller_deliver(poller, target, thread, poller->tick.time);
}

static void sample_runner(struct poller *poller, struct target *target, struct thread *thread)
{
    struct ptrace_engine *engine = (struct ptrace_engine *)poller;
    if (!poller_book(poller, thread) || thread->stopping || clock_now() < thread->rest_until) return;
    if (thread->task.is_kernel_worker) { /* a stop would wake it, and keep it from going idle */
        copier_copy_python(&poller->copier, target, thread, 0);
        poller->copier.snapshot.flags |= SNAPSHOT_IN_KERNEL;
        poller_deliver(poller, target, thread, poller->tick.time);
    } else if (stopper_request(&engine->stopper, target, thread) == THREAD_STOP_DENIED) {
        poller->context.counts->denied += thread->budget.on_cpu.samples + thread->budget.runnable.samples;
        thread->budget.on_cpu = thread->budget.runnable = (struct sample_weights){0};
    }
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
    engine->stopper = (struct stopper){
        .tree = context->tree, .copier = &engine->poller.copier, .after_release = deliver, .context = &engine->poller};
    return engine;
}

static int64_t step(void *state, int64_t now)
{
    struct ptrace_engine *engine = state;
    /* Tick before releasing threads: one that was just released is likely to be on a CPU, which would bias the tick. */
    int64_t next = poller_step(&engine->poller, now);
    stopper_poll(&engine->stopper);
    return next;
}

static bool wind_down(void *state)
{
    struct ptrace_engine *engine = state;
    return stopper_finish(&engine->stopper, 0);
}

static bool must_hold_on(void *state)
{
    struct ptrace_engine *engine = state;
    return stopper_must_stay(&engine->stopper);
}

static void destroy(void *state)
{
    struct ptrace_engine *engine = state;
    poller_deinit(&engine->poller);
    stopper_deinit(&engine->stopper);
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
