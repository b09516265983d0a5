/*
 * The weights of one thread's samples, kept in line with the CPU time that the system counts for it.
 *
 * A tick that finds the thread on a CPU stands for one period of CPU time. Once the thread has used a few periods,
 * that weight is adjusted so that the sum follows the thread's clock. A briefer thread has too few samples for that:
 * its weight is only ever lowered, when all threads together are ahead of their processes' clocks. What no sample gets
 * is left to sampler/unsampled.h.
 *
 * Wall time is not adjusted. But where a thread's samples drift from its clocks, a tick is counted as running instead
 * of as waiting for a CPU, or the reverse. The stack is the thread's own either way. All zeros is a new budget.
 */
#pragma once

#include "pyprof/records.h"
#include "sampler/on_cpu.h"

struct cpu_budget {
    int64_t earned;       /* CPU time used */
    int64_t owed;         /* that, less the CPU weights given, within bounds */
    int64_t owed_running; /* that, less the wall time booked as on a CPU */
    int64_t owed_waiting; /* time in the queue for a CPU, less the ticks that were moved there */
    uint64_t ticks_awake; /* in a row; set it to 0 when the thread is seen asleep */
    int64_t fraction;     /* of a period, left over from the last sample, plus 1; 0 before the first */
    struct sample_weights on_cpu, runnable, asleep; /* booked, and sent once the thread's stack is known */
};

struct tick {
    int64_t time;
    int64_t interval;    /* measured, since the last tick */
    int64_t period;      /* as asked for */
    int64_t count;       /* of the ticks that it stands for: itself, and those just missed */
    int64_t most_cpu;    /* the most CPU time that it may stand for */
    int64_t mean_cpu;    /* the mean of `most_cpu` over the last ticks */
    int64_t excess;      /* by how much the weights of all threads exceed their CPU time */
    bool counts_waiting; /* samples then count wall time, and else CPU time */
};

/* `delay` is time spent waiting for a CPU. */
void cpu_budget_earn(struct cpu_budget *budget, int64_t cpu, int64_t delay);
/* CPU time that the thread's samples have got or are still to get, but that has not been sent. It can be negative. */
int64_t cpu_budget_held(struct cpu_budget *budget, const struct tick *tick);

/* Books a tick at which the thread shows as running. Returns whether a sample is due for it. */
bool cpu_budget_book_running(struct cpu_budget *budget, const struct tick *tick, enum on_cpu on_cpu);
void cpu_budget_book_wait(struct sample_weights *due, const struct tick *tick);
