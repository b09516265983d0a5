#include "sampler/poller.h"

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"

/* Of a longer gap between ticks, the rest stays unexplained rather than going to whatever stack comes next. */
#define LONGEST_INTERVAL(period) MAX(4 * (period), 100 * MILLISECOND)
/* The same limit for CPU time. What exceeds it becomes [unsampled]. */
#define LONGEST_DELAY(period) MAX(4 * (period), 20 * MILLISECOND)
/* From one thread's leaving a CPU to the next one's arriving. */
#define LONGEST_SWITCH (10 * MICROSECOND)

enum {
    TICKS_IN_MEAN = 128
};

void poller_init(struct poller *poller, const struct engine_context *context)
{
    *poller = (struct poller){.context = *context, .tick.time = clock_now()};
    sample_timer_init(&poller->timer, context->options->rate, poller->tick.time);
    poller->tick.period = poller->timer.period;
    poller->tick.count = 1;
    poller->tick.most_cpu = poller->tick.mean_cpu = poller->tick.period;
    poller->tick.counts_waiting = poller_counts_waiting(poller);
    os_thread_init(&poller->self, process_own_id(), process_own_id());
    copier_init(&poller->copier, context->options);
}

void poller_deinit(struct poller *poller)
{
    copier_deinit(&poller->copier);
    os_thread_deinit(&poller->self);
}

bool poller_counts_waiting(const struct poller *poller)
{
    return poller->context.options->idle || poller->context.options->gil;
}

static void send_weights(struct poller *poller, const struct thread *thread, int64_t time, struct sample_weights *due,
                         struct wait_reason wait)
{
    struct record_sample sample = {
        {thread->task.pid, thread->task.tid}, time, EXCHANGE(*due, (struct sample_weights){0}), wait};
    struct capture_counts *counts = poller->context.counts;
    if (!sample.weights.samples) return;
    if (!thread->wanted)
        counts->filtered_cpu += (int64_t)sample.weights.cpu;
    else if (STREAM_WRITE(poller->context.tree->stream, RECORD_SAMPLE, STREAM_PART(sample)))
        counts->sampled_cpu += (int64_t)sample.weights.cpu;
    else
        counts->overflowed += sample.weights.samples;
}

static void send_running_weights(struct poller *poller, struct thread *thread, int64_t time)
{
    send_weights(poller, thread, time, &thread->budget.on_cpu, (struct wait_reason){.kind = WAIT_NONE});
    send_weights(poller, thread, time, &thread->budget.runnable, (struct wait_reason){.kind = WAIT_RUNNABLE});
}

void poller_deliver(struct poller *poller, struct target *target, struct thread *thread, int64_t time)
{
    /* Frames contradict each other for a few instructions of a call. Only if that lasts is the stack sent as broken. */
    enum {
        MOST_BROKEN_COPIES = 3
    };
    thread->moved = true;
    bool may_be_brief = poller->copier.snapshot.flags & SNAPSHOT_FRAMES_BROKEN && !thread->finishing;
    if (may_be_brief && ++thread->broken_copies < MOST_BROKEN_COPIES) return;
    thread->broken_copies = 0;
    copier_send(&poller->copier, target, thread, time);
    send_running_weights(poller, thread, time);
}

/* Returns false if the thread moved while it was copied. One that has not moved since its snapshot needs no other. */
static bool sample_sleeper(struct poller *poller, struct target *target, struct thread *thread)
{
    bool needs_name = thread->naming_put_off && thread->wanted && poller->tick.time >= thread->next_naming;
    if (!thread->finishing && (thread->moved || needs_name)) {
        if (!copier_copy_sleeper(&poller->copier, target, thread)) return false;
        copier_send(&poller->copier, target, thread, poller->tick.time);
        thread->moved = false;
    }
    send_weights(poller, thread, poller->tick.time, &thread->budget.asleep, thread->wait);
    return true;
}

static void note_waking(struct poller *poller, int64_t now)
{
    struct thread_switches own = {0};
    if (now < poller->shares_cpu_until) os_thread_read_switches(&poller->self, &own);
    poller->woke_at = own.ran_at;
}

/* Whether the sampler's own waking took the CPU from this thread, which would otherwise be running. Without the times
 * of the switches, that could be any thread that waits for our CPU. */
static enum on_cpu made_way_for_sampler(struct poller *poller, const struct thread *thread)
{
    if (thread->processor != os_thread_own_processor()) return ON_CPU_NO;
    poller->shares_cpu_until = poller->tick.time + MAX(SECOND, 100 * poller->tick.period);
    int64_t left_at = thread->on_cpu_test.switches.ran_at;
    if (!thread->usage.cpu) return ON_CPU_NO;
    if (!poller->woke_at || thread->task.lacks_switch_times) return ON_CPU_UNKNOWN;
    return llabs(left_at - poller->woke_at) <= LONGEST_SWITCH ? ON_CPU_YES : ON_CPU_NO;
}

bool poller_book(struct poller *poller, struct thread *thread)
{
    enum on_cpu on_cpu = thread->on_cpu;
    if (thread->state != OS_THREAD_RUNNING) /* pyprof has stopped it */
        on_cpu = ON_CPU_NO;
    else if (on_cpu == ON_CPU_NO)
        on_cpu = made_way_for_sampler(poller, thread);
    /* If a tick finds a second thread on one CPU, it runs there only because pyprof stopped the first. */
    if (on_cpu == ON_CPU_YES && (unsigned)thread->processor < ARRAY_LENGTH(poller->taken) &&
        EXCHANGE(poller->taken[thread->processor], true))
        on_cpu = ON_CPU_NO;
    return cpu_budget_book_running(&thread->budget, &poller->tick, on_cpu);
}

static void sample_thread(struct poller *poller, struct target *target, struct thread *thread)
{
    enum {
        ATTEMPTS = 3
    };
    if (EXCHANGE(thread->sampled_at, poller->tick.time) == poller->tick.time) return;
    /* A thread that pyprof has stopped has not left the stack in which it was last seen running. */
    if (thread->state == OS_THREAD_RUNNING || (thread->stopping && thread->state == OS_THREAD_STOPPED)) {
        if (!thread->finishing)
            poller->sample_runner(poller, target, thread);
        else if (poller_book(poller, thread))
            send_running_weights(poller, thread, poller->tick.time);
        return;
    }
    thread->budget.ticks_awake = 0;
    if (thread->state == OS_THREAD_DEAD || !poller_counts_waiting(poller)) return;
    /* If it wakes before it is copied, the tick goes to the next wait that is seen. */
    cpu_budget_book_wait(&thread->budget.asleep, &poller->tick);
    for (int attempt = 0; attempt < ATTEMPTS && !sample_sleeper(poller, target, thread); attempt++) {
        activity_refresh(&target->activity, thread, poller->tick.time);
        if (thread->state != OS_THREAD_BLOCKED) return;
    }
}

static void sample_at_once(void *state, process_id pid, struct thread *thread)
{
    struct poller *poller = state;
    sample_thread(poller, process_tree_find(poller->context.tree, pid), thread);
}

static void run_tick(struct poller *poller)
{
    struct process_tree *tree = poller->context.tree;
    if (!stream_has_room(tree->stream)) {
        poller->context.counts->overflowed++;
        return;
    }
    memset(poller->taken, 0, sizeof poller->taken);
    tree->hook = (struct runner_hook){sample_at_once, poller};
    process_tree_update(tree, poller->tick.time, poller_counts_waiting(poller));
    tree->hook = (struct runner_hook){0};
    VEC_EACH (target, &tree->targets) {
        if (!(*target)->runtimes.count)
            activity_clear_budgets(&(*target)->activity);
        else
            VEC_EACH (thread, &(*target)->activity.threads) sample_thread(poller, *target, *thread);
    }
}

int64_t poller_step(void *state, int64_t now)
{
    struct poller *poller = state;
    if (now < poller->timer.next) return poller->timer.next;
    note_waking(poller, now);
    struct tick *tick = &poller->tick;
    int64_t missed = sample_timer_advance(&poller->timer, now);
    poller->context.counts->missed_ticks += (uint64_t)missed;
    tick->interval = MIN(now - tick->time, LONGEST_INTERVAL(tick->period));
    /* Ticks that are always far apart are still a fair sample. One long gap is not. */
    int64_t most_cpu = MAX(LONGEST_DELAY(tick->period), 2 * tick->count * tick->period);
    tick->count = MIN(1 + missed, LONGEST_INTERVAL(tick->period) / tick->period);
    tick->most_cpu = MIN(tick->count * tick->period, most_cpu);
    tick->mean_cpu += (tick->most_cpu - tick->mean_cpu) / TICKS_IN_MEAN;
    poller->context.counts->stalled_ticks += (uint64_t)(1 + missed - tick->most_cpu / tick->period);
    tick->excess = poller->context.counts->excess_cpu;
    tick->time = now;
    run_tick(poller);
    return poller->timer.next;
}

int64_t poller_held_cpu(void *state)
{
    struct poller *poller = state;
    int64_t held = 0;
    VEC_EACH (target, &poller->context.tree->targets)
        VEC_EACH (thread, &(*target)->activity.threads) held += cpu_budget_held(&(*thread)->budget, &poller->tick);
    return held;
}
