#include "capture/ledger.h"

#include <sys/param.h>

enum {
    SMOOTHING = 8,        /* about how many samples it takes to correct a difference from the clock */
    PERIODS_TO_JUDGE = 4, /* of CPU time */
    PERIODS_OF_DRIFT = 3,
    TICKS_TO_BE_STEADY = 8,
    MOST_PERCENT_FOR_CHANCE = 4
};

void ledger_earn(struct ledger *ledger, int64_t cpu, int64_t delay)
{
    ledger->earned += cpu;
    ledger->owed += cpu;
    ledger->owed_running += cpu;
    ledger->owed_waiting += delay;
}

static int64_t clamp(int64_t value, int64_t bound)
{
    return MIN(MAX(value, -bound), bound);
}

static int64_t clock_lag(const struct ledger *ledger)
{
    return MIN(TASK_CLOCK_LAG, ledger->earned / 2);
}

/* The difference at which a weight doubles, or falls to nothing. */
static int64_t full_scale(const struct ledger *ledger, const struct tick *tick)
{
    return MAX(SMOOTHING * tick->period, tick->most_cpu) + 2 * clock_lag(ledger);
}

/* A long stretch that no sample saw must not go to the stacks that come after it. */
static void bound_debt(struct ledger *ledger, const struct tick *tick)
{
    ledger->owed = clamp(ledger->owed, full_scale(ledger, tick) + tick->most_cpu);
}

int64_t ledger_held(struct ledger *ledger, const struct tick *tick)
{
    bound_debt(ledger, tick);
    return ledger->owed + (int64_t)ledger->on_cpu.cpu;
}

/*
 * A thread that keeps running was doing much the same while samples missed it, and the next ones make up for them. One
 * that often sleeps is missed most in its short bursts, whose time must not go to its long stretches: it gets the mean
 * weight of a tick, and only as much more as chance would need.
 */
static int64_t steer(const struct ledger *ledger, const struct tick *tick)
{
    bool is_steady = ledger->ticks_awake >= TICKS_TO_BE_STEADY;
    bool is_brief = ledger->earned < PERIODS_TO_JUDGE * tick->period;
    int64_t scale = full_scale(ledger, tick);
    int64_t usual = is_steady ? MIN(MAX(ledger->owed, tick->period), tick->most_cpu) : tick->mean_cpu;
    int64_t behind = (is_brief ? 0 : ledger->owed - usual) - (is_brief || ledger->owed < 0 ? tick->excess : 0);
    if (!is_steady) behind = MIN(behind, scale / 100 * MOST_PERCENT_FOR_CHANCE);
    return usual + (int64_t)((double)usual * (double)clamp(behind, scale) / (double)scale);
}

/* Whole periods, so that counts of samples are true shares too. The tick's time serves as a random start. */
static int64_t count_periods(struct ledger *ledger, const struct tick *tick, int64_t weight)
{
    int64_t sum = weight + (ledger->fraction ? ledger->fraction - 1 : tick->time % tick->period);
    ledger->fraction = sum % tick->period + 1;
    return sum / tick->period;
}

static void book_on_cpu(struct ledger *ledger, int64_t samples, int64_t cpu, int64_t wall)
{
    ledger->owed -= cpu;
    ledger->on_cpu.samples += (uint64_t)samples;
    ledger->on_cpu.cpu += (uint64_t)cpu;
    ledger->on_cpu.wall += (uint64_t)wall;
}

static void book_wall_time(struct ledger *ledger, const struct tick *tick, enum on_cpu on_cpu)
{
    int64_t drift = PERIODS_OF_DRIFT * tick->period + clock_lag(ledger), bound = 2 * drift + tick->interval;
    ledger->owed_running = clamp(ledger->owed_running, bound);
    ledger->owed_waiting = clamp(ledger->owed_waiting, bound);
    bool may_have_waited = on_cpu == ON_CPU_UNKNOWN || ledger->owed_waiting >= tick->interval;
    bool runs = on_cpu == ON_CPU_NO ? ledger->owed_running > drift + tick->interval
                                    : ledger->owed_running > -drift || !may_have_waited;
    if (runs) ledger->owed_running -= tick->interval;
    if (!runs && on_cpu != ON_CPU_NO) ledger->owed_waiting -= tick->interval;
    if (runs)
        book_on_cpu(ledger, tick->count, steer(ledger, tick), tick->interval);
    else
        ledger_book_wait(&ledger->runnable, tick);
}

bool ledger_book_running(struct ledger *ledger, const struct tick *tick, enum on_cpu on_cpu)
{
    bound_debt(ledger, tick);
    ledger->ticks_awake++;
    if (tick->counts_waiting) {
        book_wall_time(ledger, tick, on_cpu);
        return true;
    }
    int64_t samples = on_cpu == ON_CPU_NO ? 0 : count_periods(ledger, tick, steer(ledger, tick));
    book_on_cpu(ledger, samples, samples * tick->period, samples * tick->period);
    return samples > 0;
}

void ledger_book_wait(struct sample_weights *due, const struct tick *tick)
{
    due->samples += (uint64_t)tick->count;
    due->wall += (uint64_t)tick->interval;
}
