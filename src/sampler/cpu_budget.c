#include "sampler/cpu_budget.h"

#include "util/macros.h"

enum {
    SMOOTHING = 8,         /* about how many samples it takes to correct a difference from the clock */
    PERIODS_TO_ADJUST = 4, /* of CPU time */
    PERIODS_OF_DRIFT = 3,
    TICKS_TO_BE_STEADY = 8,
    MOST_PERCENT_FOR_CHANCE = 4
};

void cpu_budget_earn(struct cpu_budget *budget, int64_t cpu, int64_t delay)
{
    budget->earned += cpu;
    budget->owed += cpu;
    budget->owed_running += cpu;
    budget->owed_waiting += delay;
}

static int64_t clamp(int64_t value, int64_t bound)
{
    return MIN(MAX(value, -bound), bound);
}

static int64_t clock_lag(const struct cpu_budget *budget)
{
    return MIN(THREAD_CLOCK_LAG, budget->earned / 2);
}

/* The difference at which a weight doubles, or falls to nothing. */
static int64_t full_scale(const struct cpu_budget *budget, const struct tick *tick)
{
    return MAX(SMOOTHING * tick->period, tick->most_cpu) + 2 * clock_lag(budget);
}

/* A long stretch that no sample saw must not go to the stacks that come after it. */
static void bound_debt(struct cpu_budget *budget, const struct tick *tick)
{
    budget->owed = clamp(budget->owed, full_scale(budget, tick) + tick->most_cpu);
}

int64_t cpu_budget_held(struct cpu_budget *budget, const struct tick *tick)
{
    bound_debt(budget, tick);
    return budget->owed + (int64_t)budget->on_cpu.cpu;
}

/*
 * A thread that keeps running was doing much the same while samples missed it, and the next ones make up for them. One
 * that often sleeps is missed most in its short bursts, whose time must not go to its long stretches: it gets the mean
 * weight of a tick, and only as much more as chance would need.
 */
static int64_t adjusted_weight(const struct cpu_budget *budget, const struct tick *tick)
{
    bool is_steady = budget->ticks_awake >= TICKS_TO_BE_STEADY;
    bool is_brief = budget->earned < PERIODS_TO_ADJUST * tick->period;
    int64_t scale = full_scale(budget, tick);
    int64_t usual = is_steady ? MIN(MAX(budget->owed, tick->period), tick->most_cpu) : tick->mean_cpu;
    int64_t behind = (is_brief ? 0 : budget->owed - usual) - (is_brief || budget->owed < 0 ? tick->excess : 0);
    if (!is_steady) behind = MIN(behind, scale / 100 * MOST_PERCENT_FOR_CHANCE);
    return usual + (int64_t)((double)usual * (double)clamp(behind, scale) / (double)scale);
}

/* Whole periods, so that counts of samples are true shares too. The tick's time serves as a random start. */
static int64_t count_periods(struct cpu_budget *budget, const struct tick *tick, int64_t weight)
{
    int64_t sum = weight + (budget->fraction ? budget->fraction - 1 : tick->time % tick->period);
    budget->fraction = sum % tick->period + 1;
    return sum / tick->period;
}

static void book_on_cpu(struct cpu_budget *budget, int64_t samples, int64_t cpu, int64_t wall)
{
    budget->owed -= cpu;
    budget->on_cpu.samples += (uint64_t)samples;
    budget->on_cpu.cpu += (uint64_t)cpu;
    budget->on_cpu.wall += (uint64_t)wall;
}

static void book_wall_time(struct cpu_budget *budget, const struct tick *tick, enum on_cpu on_cpu)
{
    int64_t drift = PERIODS_OF_DRIFT * tick->period + clock_lag(budget), bound = 2 * drift + tick->interval;
    budget->owed_running = clamp(budget->owed_running, bound);
    budget->owed_waiting = clamp(budget->owed_waiting, bound);
    bool may_have_waited = on_cpu == ON_CPU_UNKNOWN || budget->owed_waiting >= tick->interval;
    bool runs = on_cpu == ON_CPU_NO ? budget->owed_running > drift + tick->interval
                                    : budget->owed_running > -drift || !may_have_waited;
    if (runs) budget->owed_running -= tick->interval;
    if (!runs && on_cpu != ON_CPU_NO) budget->owed_waiting -= tick->interval;
    if (runs)
        book_on_cpu(budget, tick->count, adjusted_weight(budget, tick), tick->interval);
    else
        cpu_budget_book_wait(&budget->runnable, tick);
}

bool cpu_budget_book_running(struct cpu_budget *budget, const struct tick *tick, enum on_cpu on_cpu)
{
    bound_debt(budget, tick);
    budget->ticks_awake++;
    if (tick->counts_waiting) {
        book_wall_time(budget, tick, on_cpu);
        return true;
    }
    int64_t samples = on_cpu == ON_CPU_NO ? 0 : count_periods(budget, tick, adjusted_weight(budget, tick));
    book_on_cpu(budget, samples, samples * tick->period, samples * tick->period);
    return samples > 0;
}

void cpu_budget_book_wait(struct sample_weights *due, const struct tick *tick)
{
    due->samples += (uint64_t)tick->count;
    due->wall += (uint64_t)tick->interval;
}
