/*
 * Telling a thread that is on a CPU from one that waits for one. The kernel shows both as running.
 *
 * It counts how often a thread arrives on a CPU, and how often it leaves one, so arrivals lead by one while it is
 * there. Now and then the kernel misses an arrival. What the lead is while the thread is off the CPU is therefore
 * learnt.
 */
#pragma once

#include "platform/thread.h"

enum on_cpu {
    ON_CPU_UNKNOWN,
    ON_CPU_YES,
    ON_CPU_NO,
};

/* All zeros is right for any thread. */
struct on_cpu_test {
    int64_t lead_when_off;
    bool in_doubt; /* that lead may have been seen on a CPU */
    struct thread_usage usage;
    struct thread_switches switches; /* both as last read */
    unsigned gains;                  /* readings in a row at which it had used CPU time, and had not been switched */
};

/* `usage` was read just before. Ask about a thread that has gone to sleep too, which tells its lead for certain. */
enum on_cpu on_cpu_ask(struct on_cpu_test *test, struct os_thread *task, struct thread_usage usage, bool is_asleep);
