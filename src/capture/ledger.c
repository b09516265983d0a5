#include "capture/ledger.h"

#include <sys/param.h>

/* How many samples it takes to correct a difference between the weights and the clock. */
enum {
    SMOOTHING = 8
};
/* So that a long calm stretch does not pay for a contended one. */
enum {
    MOST_SAVED_SAMPLES = 100
};

void ledger_earn(struct ledger *ledger, int64_t cpu)
{
    ledger->credit += cpu;
    ledger->owed += cpu;
}

void ledger_excuse(struct ledger *ledger, int64_t time)
{
    ledger->credit += time;
}

/* Chance alone puts a thread ahead of its CPU time by about the square root of its samples. */
static bool can_pay(const struct ledger *ledger, const struct tick *tick)
{
    int64_t debt = (-ledger->credit - tick->lag) / tick->period;
    return debt <= 0 || (uint64_t)debt * (uint64_t)debt <= ledger->samples;
}

bool ledger_book_on_cpu(struct ledger *ledger, const struct tick *tick)
{
    if (!can_pay(ledger, tick)) return false;
    ledger->credit = MIN(ledger->credit, MOST_SAVED_SAMPLES * tick->period) - tick->period;
    ledger->samples++;

    int64_t weight = tick->interval + ledger->owed / SMOOTHING;
    weight = MIN(MAX(weight, tick->interval / SMOOTHING), 2 * tick->interval);
    ledger->owed -= weight;
    ledger->on_cpu.samples++;
    ledger->on_cpu.cpu += (uint64_t)weight;
    ledger->on_cpu.wall += (uint64_t)tick->interval;
    return true;
}

void ledger_book_wait(struct sample_weights *due, const struct tick *tick)
{
    due->samples++;
    due->wall += (uint64_t)tick->interval;
}
