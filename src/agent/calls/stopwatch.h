/*
 * Splitting one thread's time among the nodes of its tree. Asking the kernel for a thread's CPU time costs as much as
 * dozens of Python calls, so a short gap between events is measured in ticks and taken as spent on the CPU. The clocks
 * are read after a long gap, and once a millisecond.
 */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "pyprof/calls.h"

struct stopwatch {
    struct calls_thread *readings;
    uint64_t last_tick;
    uint64_t patience; /* the longest gap, in ticks, that is short */
    clockid_t cpu_clock;
};

/* Call before any of the others. */
void stopwatch_calibrate(void);

void stopwatch_start(struct stopwatch *watch, struct calls_thread *readings, clockid_t cpu_clock);
/* Adds the time since the last lap to `node`. Only the thread itself may call it. */
void stopwatch_lap(struct stopwatch *watch, struct calls_node *node);
/* The same by the clocks, which any thread can read. */
void stopwatch_read(struct stopwatch *watch, struct calls_node *node);

/* The time of the last lap, on the monotonic clock. */
static inline uint64_t stopwatch_now(const struct stopwatch *watch)
{
    return watch->readings->wall + watch->readings->estimated;
}
