/* platform/clock.h and platform/events.h: waiting moves the virtual clock. */
#include "platform/events.h"

#include "machine.h"

#define LONGEST_TEST (60 * SECOND)

int64_t clock_now(void)
{
    return machine->now;
}

struct event_source events_open_children(void)
{
    return (struct event_source){.kind = EVENT_CHILD};
}

static void wake_sampler(void)
{
    const struct machine_traits *traits = &machine->traits;
    int64_t stall_start = machine->started_at + traits->stall_at, stall_end = stall_start + traits->stall_for;
    machine_advance(machine->now + traits->lateness, false);
    if (machine->now >= stall_start && machine->now < stall_end) machine_advance(stall_end, false);
    machine->sampler_woke_at = machine->now;
    if (!traits->has_one_cpu) return;
    EACH_THREAD (thread) {
        thread->arrivals += thread->phase == PHASE_RUNNING;
        thread->departures += thread->phase == PHASE_RUNNING;
    }
}

/* Nothing ever comes on the channel: a source of EVENT_HANGUP stands for one that is closed. */
bool events_wait(struct event_source *const *sources, size_t count, int64_t deadline)
{
    if (machine->now - machine->started_at > LONGEST_TEST) machine_abort("the sampler does not end");
    machine_advance(deadline, true);
    wake_sampler();
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        sources[i]->ready =
            sources[i]->kind == EVENT_CHILD ? machine->has_child_event : sources[i]->kind == EVENT_HANGUP;
        any = any || sources[i]->ready;
    }
    machine->has_child_event = false;
    return any;
}

void events_wait_for_child(int64_t timeout)
{
    struct event_source children = events_open_children();
    EVENTS_WAIT(machine->now + timeout, &children);
}
