#include "agent/calls/stopwatch.h"

#include "agent/calls/ticks.h"
#include "agent/link.h"
#include "util/macros.h"

enum {
    SCALE_BITS = 20,
    LEAST_PATIENCE = 2 * MICROSECOND, /* less than it takes to leave the CPU and come back */
    MOST_PATIENCE = 32 * MICROSECOND,
    LONGEST_ESTIMATE = MILLISECOND,
    CALIBRATION = 20 * MICROSECOND,
    CALIBRATION_TRIES = 5,
};

static uint64_t tick_length; /* in nanoseconds, shifted by SCALE_BITS */
static uint64_t least_patience, most_patience;

/* The ticks enclose the readings, so an interruption can only make a tick seem shorter. */
static uint64_t measure_tick(void)
{
    uint64_t first_tick = ticks_now(), start = agent_clock(CLOCK_MONOTONIC), elapsed;
    do elapsed = (agent_clock(CLOCK_MONOTONIC) ?: start + CALIBRATION) - start;
    while (elapsed < CALIBRATION);
    uint64_t ticks = ticks_now() - first_tick;
    return (elapsed << SCALE_BITS) / MAX(ticks, 1);
}

void stopwatch_calibrate(void)
{
    tick_length = 1;
    for (int i = 0; i < CALIBRATION_TRIES; i++) {
        uint64_t length = measure_tick();
        tick_length = MAX(tick_length, length);
    }
    least_patience = ((uint64_t)LEAST_PATIENCE << SCALE_BITS) / tick_length;
    most_patience = ((uint64_t)MOST_PATIENCE << SCALE_BITS) / tick_length;
}

static void take_readings(struct stopwatch *watch)
{
    struct calls_thread *readings = watch->readings;
    readings->cpu = agent_clock(watch->cpu_clock) ?: readings->cpu;
    readings->wall = agent_clock(CLOCK_MONOTONIC) ?: readings->wall;
    readings->estimated = 0;
    watch->last_tick = ticks_now();
}

void stopwatch_start(struct stopwatch *watch, struct calls_thread *readings, clockid_t cpu_clock)
{
    *watch = (struct stopwatch){.readings = readings, .patience = least_patience, .cpu_clock = cpu_clock};
    take_readings(watch);
}

__attribute__((noinline)) void stopwatch_read(struct stopwatch *watch, struct calls_node *node)
{
    struct calls_thread before = *watch->readings;
    take_readings(watch);
    uint64_t elapsed = watch->readings->wall - before.wall;
    uint64_t waited = calls_excess(elapsed, watch->readings->cpu - before.cpu);
    uint64_t gap = calls_excess(elapsed, before.estimated);
    node->wall += gap;
    node->waited += MIN(waited, gap);

    /* A thread whose waits are brief is watched closely, until they cease. What exceeds the gap hid in short ones. */
    bool brief_wait = waited > LEAST_PATIENCE / 2 && (waited > gap || waited < MOST_PATIENCE);
    watch->patience = brief_wait ? least_patience : MIN(watch->patience + watch->patience / 4 + 1, most_patience);
}

void stopwatch_lap(struct stopwatch *watch, struct calls_node *node)
{
    uint64_t now = ticks_now(), ticks = now - watch->last_tick;
    if (ticks > watch->patience || watch->readings->estimated > LONGEST_ESTIMATE) {
        stopwatch_read(watch, node);
        return;
    }
    uint64_t gap = (ticks * tick_length + (1 << (SCALE_BITS - 1))) >> SCALE_BITS;
    watch->last_tick = now;
    watch->readings->estimated += gap;
    node->wall += gap;
}
