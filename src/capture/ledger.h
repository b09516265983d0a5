/*
 * One thread's account of CPU time against samples.
 *
 * The kernel shows a thread that waits for a CPU as running. So a thread gets on-CPU samples only as far as its own
 * CPU clock pays for them, and their weights are steered so that they sum to that clock. All zeros is a new account.
 */
#pragma once

#include <stdbool.h>

#include "pyprof/records.h"

struct ledger {
    int64_t credit; /* CPU time used, less a period for each sample */
    int64_t owed;   /* CPU time used, less the weights given */
    uint64_t samples;
    struct sample_weights on_cpu, runnable, asleep; /* due, until the thread's stack is known */
};

struct tick {
    int64_t time;
    int64_t interval; /* measured, since the last tick */
    int64_t period;   /* as asked for */
    int64_t lag;      /* how far the CPU clock of a running thread may be behind */
};

void ledger_earn(struct ledger *ledger, int64_t cpu);
/* Time that pyprof kept the thread off its CPU must not make it look as if it had waited. */
void ledger_excuse(struct ledger *ledger, int64_t time);

/* Books a tick at which the thread was seen running, if its CPU time allows. */
bool ledger_book_on_cpu(struct ledger *ledger, const struct tick *tick);
void ledger_book_wait(struct sample_weights *due, const struct tick *tick);
