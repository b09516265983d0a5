#include "capture/poller.h"

#include <sys/param.h>

#include "os/clock.h"
#include "util/alloc.h"

/* Of a longer gap between ticks, the rest stays unexplained rather than going to whatever stack comes next. */
#define LONGEST_INTERVAL(period) MAX(4 * (period), 100 * MILLISECOND)

void poller_init(struct poller *poller, const struct engine_context *context)
{
    *poller = (struct poller){.context = *context, .tick.time = clock_now()};
    metronome_init(&poller->metronome, context->options->rate, poller->tick.time);
    poller->tick.period = poller->metronome.period;
    copier_init(&poller->copier, context->options);
}

void poller_deinit(struct poller *poller)
{
    copier_deinit(&poller->copier);
}

bool poller_counts_waiting(const struct poller *poller)
{
    return poller->context.options->idle || poller->context.options->gil;
}

static void settle(struct poller *poller, const struct thread *thread, int64_t time, struct sample_weights *due,
                   struct wait_reason wait)
{
    struct record_sample sample = {
        {thread->task.pid, thread->task.tid}, time, EXCHANGE(*due, (struct sample_weights){0}), wait};
    if (!sample.weights.samples || !thread->wanted) return;
    if (!STREAM_WRITE(poller->context.family->stream, RECORD_SAMPLE, STREAM_PART(sample)))
        poller->context.counts->overflowed += sample.weights.samples;
}

static void settle_running(struct poller *poller, struct thread *thread, int64_t time)
{
    settle(poller, thread, time, &thread->ledger.on_cpu, (struct wait_reason){.kind = WAIT_NONE});
    settle(poller, thread, time, &thread->ledger.runnable, (struct wait_reason){.kind = WAIT_RUNNABLE});
}

void poller_deliver(struct poller *poller, struct target *target, struct thread *thread, int64_t time)
{
    /* Frames contradict each other for a few instructions of a call. Only if that lasts is the damage real. */
    enum {
        MOST_BROKEN_COPIES = 3
    };
    thread->moved = true;
    bool may_heal = poller->copier.snapshot.flags & SNAPSHOT_FRAMES_BROKEN && !thread->finishing;
    if (may_heal && ++thread->broken_copies < MOST_BROKEN_COPIES) return;
    thread->broken_copies = 0;
    copier_send(&poller->copier, target, thread, time);
    settle_running(poller, thread, time);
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
    settle(poller, thread, poller->tick.time, &thread->ledger.asleep, thread->wait);
    return true;
}

bool poller_book(struct poller *poller, struct thread *thread)
{
    if (ledger_book_on_cpu(&thread->ledger, &poller->tick)) return true;
    if (poller_counts_waiting(poller)) ledger_book_wait(&thread->ledger.runnable, &poller->tick);
    return poller_counts_waiting(poller);
}

static void sample_thread(struct poller *poller, struct target *target, struct thread *thread)
{
    enum {
        ATTEMPTS = 3
    };
    /* A thread in our own stop has not left the stack in which it was last seen running. */
    if (thread->state == TASK_RUNNING || (thread->stopping && thread->state == TASK_STOPPED)) {
        if (!thread->finishing)
            poller->sample_runner(poller, target, thread);
        else if (poller_book(poller, thread))
            settle_running(poller, thread, poller->tick.time);
        return;
    }
    if (thread->state == TASK_DEAD || !poller_counts_waiting(poller)) return;
    /* If it wakes before it is copied, the tick goes to the next wait that is seen. */
    ledger_book_wait(&thread->ledger.asleep, &poller->tick);
    for (int attempt = 0; attempt < ATTEMPTS && !sample_sleeper(poller, target, thread); attempt++) {
        activity_refresh(&target->activity, thread, poller->tick.time);
        if (thread->state != TASK_BLOCKED) return;
    }
}

static void run_tick(struct poller *poller)
{
    struct family *family = poller->context.family;
    if (!stream_has_room(family->stream)) {
        poller->context.counts->overflowed++;
        return;
    }
    family_update(family, poller->tick.time, poller_counts_waiting(poller));
    VEC_EACH (target, &family->targets) {
        if (!(*target)->runtimes.count) continue;
        VEC_EACH (thread, &(*target)->activity.threads) sample_thread(poller, *target, *thread);
    }
}

int64_t poller_step(struct poller *poller, int64_t now)
{
    if (now < poller->metronome.next) return poller->metronome.next;
    struct tick *tick = &poller->tick;
    poller->context.counts->missed_ticks += (uint64_t)metronome_advance(&poller->metronome, now);
    tick->interval = MIN(now - tick->time, LONGEST_INTERVAL(tick->period));
    tick->time = now;
    run_tick(poller);
    return poller->metronome.next;
}
