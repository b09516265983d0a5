/*
 * Divides one thread's time among the nodes of its tree. Asking the kernel for a thread's CPU time costs as much as
 * dozens of Python calls, so a short gap between events is measured in CPU ticks and assumed to be CPU time. The
 * kernel's clocks are read after a long gap, and once a millisecond.
 */
#pragma once

#include <time.h>

#include "pyprof/calls.h"

struct thread_timer {
    struct calls_thread *readings;
    uint64_t last_tick;
    uint64_t short_gap; /* the longest gap, in ticks, that counts as short */
    clockid_t cpu_clock;
};

/* Call before any of the others. */
void thread_timer_calibrate(void);

void thread_timer_start(struct thread_timer *timer, struct calls_thread *readings, clockid_t cpu_clock);
/* Adds the time since the last charge to `node`. Only the timer's own thread may call it. */
void thread_timer_charge(struct thread_timer *timer, struct calls_node *node);
/* The same, but it always reads the kernel's clocks, so any thread may call it. */
void thread_timer_charge_exact(struct thread_timer *timer, struct calls_node *node);

/* The time of the last charge, on the monotonic clock. */
static inline uint64_t thread_timer_now(const struct thread_timer *timer)
{
    return timer->readings->wall + timer->readings->estimated;
}
