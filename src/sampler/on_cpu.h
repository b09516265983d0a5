/*
 * Telling a thread that is on a CPU from one that waits for one. The system shows both as running.
 *
 * The system counts how often a thread arrives on a CPU, and how often it leaves one, so arrivals lead by one while it
 * is there. Linux occasionally misses an arrival, so the lead that means "off the CPU" is learnt for each thread.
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
    bool in_doubt; /* that lead may have been read while the thread was on a CPU */
    struct thread_usage usage;
    struct thread_switches switches; /* both as last read */
    unsigned gains;                  /* readings in a row at which it had used CPU time, and had not been switched */
};

/* `usage` was read just before. Ask about a thread that has gone to sleep too, which tells its lead for certain. */
enum on_cpu on_cpu_ask(struct on_cpu_test *test, struct os_thread *task, struct thread_usage usage, bool is_asleep);
