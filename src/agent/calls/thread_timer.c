#include "agent/calls/thread_timer.h"

#include "agent/agent.h"
#include "agent/calls/ticks.h"
#include "util/macros.h"

enum {
    SCALE_BITS = 20,
    LEAST_SHORT_GAP = 2 * MICROSECOND, /* less than it takes to leave the CPU and come back */
    MOST_SHORT_GAP = 32 * MICROSECOND,
    LONGEST_ESTIMATE = MILLISECOND,
    CALIBRATION = 20 * MICROSECOND,
    CALIBRATION_TRIES = 5,
};

static uint64_t tick_length; /* in nanoseconds, shifted by SCALE_BITS */
static uint64_t least_short_gap, most_short_gap;

/* The ticks enclose the readings, so an interruption can only make a tick seem shorter. */
static uint64_t measure_tick(void)
{
    uint64_t first_tick = ticks_now(), start = agent_clock(CLOCK_MONOTONIC), elapsed;
    do elapsed = (agent_clock(CLOCK_MONOTONIC) ?: start + CALIBRATION) - start;
    while (elapsed < CALIBRATION);
    uint64_t ticks = ticks_now() - first_tick;
    return (elapsed << SCALE_BITS) / MAX(ticks, 1);
}

void thread_timer_calibrate(void)
{
    tick_length = 1;
    for (int i = 0; i < CALIBRATION_TRIES; i++) {
        uint64_t length = measure_tick();
        tick_length = MAX(tick_length, length);
    }
    least_short_gap = ((uint64_t)LEAST_SHORT_GAP << SCALE_BITS) / tick_length;
    most_short_gap = ((uint64_t)MOST_SHORT_GAP << SCALE_BITS) / tick_length;
}

static void take_readings(struct thread_timer *timer)
{
    struct calls_thread *readings = timer->readings;
    readings->cpu = agent_clock(timer->cpu_clock) ?: readings->cpu;
    readings->wall = agent_clock(CLOCK_MONOTONIC) ?: readings->wall;
    readings->estimated = 0;
    timer->last_tick = ticks_now();
}

void thread_timer_start(struct thread_timer *timer, struct calls_thread *readings, clockid_t cpu_clock)
{
    *timer = (struct thread_timer){.readings = readings, .short_gap = least_short_gap, .cpu_clock = cpu_clock};
    take_readings(timer);
}

__attribute__((noinline)) void thread_timer_charge_exact(struct thread_timer *timer, struct calls_node *node)
{
    struct calls_thread before = *timer->readings;
    take_readings(timer);
    uint64_t elapsed = timer->readings->wall - before.wall;
    uint64_t waited = calls_excess(elapsed, timer->readings->cpu - before.cpu);
    uint64_t gap = calls_excess(elapsed, before.estimated);
    node->wall += gap;
    node->waited += MIN(waited, gap);

    /* After a brief wait, read the clocks more often. If `waited` exceeds `gap`, earlier short gaps hid waits. */
    bool brief_wait = waited > LEAST_SHORT_GAP / 2 && (waited > gap || waited < MOST_SHORT_GAP);
    timer->short_gap = brief_wait ? least_short_gap : MIN(timer->short_gap + timer->short_gap / 4 + 1, most_short_gap);
}

void thread_timer_charge(struct thread_timer *timer, struct calls_node *node)
{
    uint64_t now = ticks_now(), ticks = now - timer->last_tick;
    if (ticks > timer->short_gap || timer->readings->estimated > LONGEST_ESTIMATE) {
        thread_timer_charge_exact(timer, node);
        return;
    }
    uint64_t gap = (ticks * tick_length + (1 << (SCALE_BITS - 1))) >> SCALE_BITS;
    timer->last_tick = now;
    timer->readings->estimated += gap;
    node->wall += gap;
}
