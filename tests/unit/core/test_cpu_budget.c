#include "check.h"
#include "sampler/cpu_budget.h"
#include "sampler/unsampled.h"

enum {
    PERIOD = 1000000,
    TICKS = 100000
};

/* A thread that uses `used` percent of a CPU, and gets this verdict on `seen` ticks of 100. */
static struct cpu_budget run_thread(enum on_cpu verdict, uint64_t seen, int64_t used, bool counts_waiting)
{
    struct cpu_budget budget = {0};
    struct tick tick = {
        .period = PERIOD, .count = 1, .most_cpu = PERIOD, .mean_cpu = PERIOD, .counts_waiting = counts_waiting};
    uint64_t seed = seen;
    for (int turn = 0; turn < TICKS; turn++) {
        tick.interval = PERIOD / 2 + (int64_t)random_below(&seed, PERIOD);
        tick.time += tick.interval;
        cpu_budget_earn(&budget, tick.interval * used / 100, tick.interval * (100 - used) / 100);
        if (random_below(&seed, 100) < seen) cpu_budget_book_running(&budget, &tick, verdict);
    }
    return budget;
}

static void assert_near(uint64_t value, int64_t percent_of_ticks)
{
    uint64_t right = (uint64_t)(TICKS * percent_of_ticks / 100);
    assert_in_range(value, right * 98 / 100, right * 102 / 100);
}

static void assert_gets_its_time(enum on_cpu verdict, uint64_t seen, int64_t used)
{
    struct cpu_budget budget = run_thread(verdict, seen, used, false);
    assert_near(budget.on_cpu.samples, used);
    assert_int_equal(budget.on_cpu.cpu, budget.on_cpu.samples * PERIOD);
}

static void samples_follow_the_cpu_clock(void **state)
{
    (void)state;
    assert_gets_its_time(ON_CPU_YES, 100, 100);
    assert_gets_its_time(ON_CPU_YES, 5, 5);
    assert_gets_its_time(ON_CPU_YES, 20, 5);
    assert_gets_its_time(ON_CPU_YES, 35, 50);
    assert_gets_its_time(ON_CPU_UNKNOWN, 100, 25); /* one of four on one CPU */
}

static void a_thread_that_waits_for_a_cpu_gets_no_cpu_time(void **state)
{
    (void)state;
    assert_int_equal(run_thread(ON_CPU_NO, 100, 25, false).on_cpu.samples, 0);
}

static void whatever_the_verdicts_the_clocks_divide_the_wall_time(void **state)
{
    (void)state;
    for (enum on_cpu verdict = ON_CPU_UNKNOWN; verdict <= ON_CPU_NO; verdict++) {
        struct cpu_budget budget = run_thread(verdict, 100, 25, true);
        assert_near(budget.on_cpu.wall / PERIOD, 25);
        assert_near(budget.runnable.wall / PERIOD, 75);
    }
}

static void a_thread_that_never_waited_for_a_cpu_is_never_runnable(void **state)
{
    (void)state;
    struct cpu_budget budget = {0};
    struct tick tick = {.period = PERIOD,
                        .interval = PERIOD,
                        .count = 1,
                        .most_cpu = PERIOD,
                        .mean_cpu = PERIOD,
                        .counts_waiting = true};
    for (int turn = 0; turn < 1000; turn++) {
        cpu_budget_earn(&budget, PERIOD / 2, 0);
        cpu_budget_book_running(&budget, &tick, ON_CPU_YES);
    }
    assert_int_equal(budget.runnable.samples, 0);
}

static void a_thread_that_often_sleeps_is_not_paid_for_the_bursts_that_were_missed(void **state)
{
    (void)state;
    struct cpu_budget budget = {0};
    struct tick tick = {.period = PERIOD, .count = 1, .most_cpu = PERIOD, .mean_cpu = PERIOD};
    for (int turn = 0; turn < 1000; turn++) {
        cpu_budget_earn(&budget, PERIOD + PERIOD / 2, 0);
        cpu_budget_book_running(&budget, &tick, ON_CPU_YES);
        budget.ticks_awake = 0;
    }
    assert_in_range(budget.on_cpu.samples, 1000, 1050);
}

static void a_long_unseen_stretch_does_not_go_to_later_samples(void **state)
{
    (void)state;
    struct cpu_budget budget = {0};
    struct tick tick = {.period = PERIOD, .count = 1, .most_cpu = PERIOD, .mean_cpu = PERIOD};
    cpu_budget_earn(&budget, 5 * SECOND, 0);
    for (int turn = 0; turn < 1000; turn++) {
        cpu_budget_earn(&budget, PERIOD, 0);
        cpu_budget_book_running(&budget, &tick, ON_CPU_YES);
    }
    assert_in_range(budget.on_cpu.samples, 1000, 1030);
}

static void a_brief_thread_gets_one_period_unless_such_threads_are_ahead(void **state)
{
    (void)state;
    for (int64_t excess = 0; excess <= SECOND; excess += SECOND) {
        struct cpu_budget budget = {0};
        cpu_budget_earn(&budget, PERIOD / 10, 0);
        cpu_budget_book_running(
            &budget,
            &(struct tick){
                .time = 12345, .period = PERIOD, .count = 1, .most_cpu = PERIOD, .mean_cpu = PERIOD, .excess = excess},
            ON_CPU_YES);
        assert_int_equal(budget.on_cpu.cpu, excess ? 0 : PERIOD);
    }
}

/* A second of CPU time each second, of which the samples see `percent`, but for one reading that is `blip` too high. */
static struct unsampled run_recording(int64_t percent, int64_t blip)
{
    struct unsampled unsampled = {.period = PERIOD};
    for (int64_t now = 0; now <= 10 * SECOND; now += 20 * MILLISECOND)
        unsampled_update(&unsampled, now + (now == 5 * SECOND ? blip : 0), now / 100 * percent, now);
    return unsampled;
}

static void a_lasting_gap_is_booked_as_it_grows_and_whole_at_the_end(void **state)
{
    (void)state;
    struct unsampled unsampled = run_recording(60, 0);
    assert_in_range(unsampled.booked, 3700 * MILLISECOND, 4 * SECOND);
    unsampled_finish(&unsampled, 10 * SECOND, 6 * SECOND);
    assert_int_equal(unsampled.booked, 4 * SECOND);
}

static void a_passing_or_negligible_gap_is_not(void **state)
{
    (void)state;
    struct unsampled unsampled = run_recording(100, 3 * SECOND);
    assert_int_equal(unsampled.booked, 0);
    assert_int_equal(unsampled_finish(&unsampled, 10 * SECOND, 9900 * MILLISECOND), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_follow_the_cpu_clock),
        cmocka_unit_test(a_thread_that_waits_for_a_cpu_gets_no_cpu_time),
        cmocka_unit_test(whatever_the_verdicts_the_clocks_divide_the_wall_time),
        cmocka_unit_test(a_thread_that_never_waited_for_a_cpu_is_never_runnable),
        cmocka_unit_test(a_thread_that_often_sleeps_is_not_paid_for_the_bursts_that_were_missed),
        cmocka_unit_test(a_long_unseen_stretch_does_not_go_to_later_samples),
        cmocka_unit_test(a_brief_thread_gets_one_period_unless_such_threads_are_ahead),
        cmocka_unit_test(a_lasting_gap_is_booked_as_it_grows_and_whole_at_the_end),
        cmocka_unit_test(a_passing_or_negligible_gap_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
