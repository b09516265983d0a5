#include "sampler/stopper.h"

#include "platform/events.h"
#include "util/alloc.h"

/* A thread on another CPU stops within this time; to sleep meanwhile would double its pause. */
#define SPIN_FOR (100 * MICROSECOND)
#define OVERDUE_AFTER (20 * MILLISECOND)
#define LONGEST_WAIT (10 * MILLISECOND)

void stopper_deinit(struct stopper *stopper)
{
    VEC_FREE(&stopper->pending);
}

/* Returns whether the thread needs no more polling. */
static bool copy_and_release(struct stopper *stopper, struct thread_stop *stop, struct target *target,
                             struct thread *thread)
{
    int64_t start = clock_now();
    copier_copy_all(stopper->copier, target, thread, &stop->state.registers, stop->state.pthread);
    if (stopper->before_release) stopper->before_release(stopper->context);
    bool released = thread_stop_release(stop, &target->stop_hints);
    if (!released && !stop->completion) return false;
    thread->finishing = !released;
    stopper->after_release(stopper->context, target, thread, &stop->state, clock_now() - start);
    return released;
}

/* Returns whether the request is closed. */
static bool poll_request(struct stopper *stopper, struct stop_request *request, int64_t now)
{
    struct thread_stop *stop = &request->stop;
    bool overdue = now > request->overdue_at;
    if (overdue) request->overdue_at = now + (stop->completion ? SECOND : OVERDUE_AFTER);
    enum thread_stop_event event = thread_stop_poll(stop, overdue);
    struct target *target = process_tree_find(stopper->tree, stop->pid);
    struct thread *thread = target ? activity_thread(&target->activity, request->tid) : NULL;
    if (thread && thread->finishing) thread->finishing = thread_stop_is_finishing_call(stop);
    if (event == THREAD_STOP_PENDING) return false;
    if (event == THREAD_STOP_STOPPED) {
        bool copies = EXCHANGE(request->wants_copy, false) && thread && stop->tid == request->tid;
        if (!(copies ? copy_and_release(stopper, stop, target, thread) : thread_stop_release(stop, NULL))) return false;
    }
    if (thread) thread->stopping = thread->finishing = false;
    return true;
}

void stopper_poll(struct stopper *stopper)
{
    size_t kept = 0;
    VEC_EACH (request, &stopper->pending)
        if (!poll_request(stopper, request, clock_now())) stopper->pending.items[kept++] = *request;
    stopper->pending.count = kept;
}

enum thread_stop_outcome stopper_request(struct stopper *stopper, struct target *target, struct thread *thread)
{
    if (thread->stopping) return THREAD_STOP_REQUESTED;
    int64_t now = clock_now();
    struct stop_request request = {
        .stop = {.pid = target->pid, .tid = thread->task.tid, .own_child = target->pid == stopper->tree->launched},
        .tid = thread->task.tid,
        .overdue_at = now + OVERDUE_AFTER,
        .wants_copy = true,
    };
    enum thread_stop_outcome outcome = thread_stop_request(&request.stop, stopper->pending.count > 0);
    if (outcome == THREAD_STOP_MISSED && stopper->pending.count) { /* one of those may have got in the way */
        events_wait_for_child(0);
        stopper_poll(stopper);
        outcome = thread_stop_request(&request.stop, stopper->pending.count > 0);
    }
    if (outcome != THREAD_STOP_REQUESTED) return outcome;
    thread->stopping = true;

    /* A thread that shares our CPU cannot stop until we sleep. */
    int64_t spin_until = thread->processor == os_thread_own_processor() ? now : now + SPIN_FOR;
    for (; now < spin_until; now = clock_now())
        if (poll_request(stopper, &request, now)) return outcome;
    VEC_PUSH(&stopper->pending, request);
    return outcome;
}

static bool wants_any_copy(const struct stopper *stopper)
{
    VEC_EACH (request, &stopper->pending)
        if (request->wants_copy) return true;
    return false;
}

bool stopper_finish(struct stopper *stopper, int64_t deadline)
{
    while (clock_now() < deadline) {
        stopper_poll(stopper);
        if (!wants_any_copy(stopper)) break;
        events_wait_for_child(LONGEST_WAIT);
    }
    VEC_EACH (request, &stopper->pending) request->wants_copy = false;
    stopper_poll(stopper);
    return stopper->pending.count > 0;
}

bool stopper_must_stay(const struct stopper *stopper)
{
    VEC_EACH (request, &stopper->pending)
        if (thread_stop_needs_tracer(&request->stop)) return true;
    return false;
}
