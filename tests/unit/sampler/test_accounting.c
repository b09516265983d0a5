/* CPU time: the totals are the system's, the samples divide them fairly, and the rest is [unsampled]. */
#include "../scripted/recording.h"
#include "util/alloc.h"

/* Four standard deviations of a count of up to 1000 samples that each have an even chance, as CPU time. */
#define CHANCE (64 * MS)

/* The total is exact. The profile may lack the 2% that is not worth an [unsampled], or be that much ahead. */
static void assert_holds_all(const struct recording *recording, int64_t cpu)
{
    assert_int_equal(recording->status.counts.target_cpu, cpu);
    assert_near(weights_of(recording, NULL).cpu + recording->unsampled.cpu, cpu, cpu / 50);
}

static void each_function_gets_its_time(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(RUN("a", 600 * MS), RUN("b", 300 * MS), RUN("c", 100 * MS)));
    assert_int_equal(recording->status.counts.target_cpu, SECOND);
    assert_near(weights_of(recording, "a").cpu, 600 * MS, 5 * MS);
    assert_near(weights_of(recording, "b").cpu, 300 * MS, 5 * MS);
    assert_near(weights_of(recording, "c").cpu, 100 * MS, 5 * MS);
    assert_int_equal(weights_of(recording, NULL).samples * MS, weights_of(recording, NULL).cpu);
    assert_int_equal(recording->unsampled.cpu, 0);
    assert_int_equal(recording->status.counts.missed_ticks, 0);
}

static void ticks_do_not_keep_step_with_a_loop_of_one_period(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(RUN("a", MS * 3 / 4), RUN("b", MS / 4), REPEAT(1000)));
    assert_holds_all(recording, SECOND);
    assert_near(weights_of(recording, "b").cpu, 250 * MS, CHANCE);
}

static void threads_get_their_own_time_however_the_clocks_lag(void **state)
{
    (void)state;
    const struct machine_traits systems[] = {
        {0}, {.clock_tick = 4 * MS}, {.clock_tick = THREAD_CLOCK_LAG}, {.has_rough_usage = true}};
    for (size_t i = 0; i < ARRAY_LENGTH(systems); i++) {
        const struct recording *recording = RECORD(
            SCRIPT(THREAD(101, RUN("half", 500 * MS)),
                   THREAD(102, RUN("fifth", 20 * MS), SLEEP("sleep", 80 * MS), REPEAT(10)), RUN("whole", SECOND)),
            .traits = systems[i]);
        assert_holds_all(recording, 1700 * MS);
        assert_near(weights_of(recording, "whole").cpu, SECOND, THREAD_CLOCK_LAG);
        assert_near(weights_of(recording, "half").cpu, 500 * MS, THREAD_CLOCK_LAG);
        assert_near(weights_of(recording, "fifth").cpu, 200 * MS, THREAD_CLOCK_LAG);
        assert_int_equal(weights_of(recording, "sleep").samples, 0);
    }
}

static void a_thread_that_wakes_among_hundreds_gets_its_time(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(THREAD(101, THREAD(ANY_ID, SLEEP("idle", FOREVER)), REPEAT(300)),
                      THREAD(102, SLEEP("sleep", 400 * MS), RUN("woken", 200 * MS)), SLEEP("main", 700 * MS)));
    assert_holds_all(recording, 200 * MS);
    assert_near(weights_of(recording, "woken").cpu, 200 * MS, 6 * MS); /* urgent sweeps are 4.5 ms apart */
}

static void threads_briefer_than_a_period_get_their_time_together(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(THREAD(101, RUN("brief", 3 * MS)), SLEEP("join", 4 * MS), REPEAT(1000)), .options.rate = 100);
    assert_int_equal(recording->status.counts.target_cpu, 3 * SECOND);
    /* Four standard deviations of 400 ticks that each have three chances in four. */
    assert_near(weights_of(recording, "brief").samples, 300, 35);
    assert_in_range(weights_of(recording, NULL).cpu + recording->unsampled.cpu, 2940 * MS, 3150 * MS);
}

static void a_thread_or_process_that_no_tick_saw_is_unsampled(void **state)
{
    (void)state;
    const struct machine_traits stalled = {.stall_at = 100 * MS, .stall_for = 500 * MS};
    const struct step briefs[] = {THREAD(101, RUN("brief", 300 * MS)), FORK(101, RUN("brief", 300 * MS))};
    for (size_t i = 0; i < ARRAY_LENGTH(briefs); i++) {
        const struct recording *recording =
            RECORD(SCRIPT(SLEEP("sleep", 200 * MS), briefs[i], WAIT, RUN("reap", MICROSECOND), SLEEP("sleep", SECOND)),
                   .traits = stalled);
        assert_int_equal(recording->status.counts.target_cpu, 300 * MS + MICROSECOND);
        assert_int_equal(recording->status.counts.unseen_cpu, briefs[i].kind == STEP_FORK ? 300 * MS : 0);
        assert_int_equal(recording->samples.count, 0);
        assert_int_equal(recording->unsampled.cpu, 300 * MS);
        assert_int_equal(recording->unsampled.samples, 300);
    }
}

static void brief_children_are_counted_in_full(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(FORK(ANY_ID, RUN("child", 3 * MS)), WAIT, RUN("parent", MS), REPEAT(250)));
    assert_holds_all(recording, SECOND);
    assert_int_equal(recording->status.counts.other_cpu, 0);
}

static void an_orphan_that_the_sampler_reaps_is_counted(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(SLEEP("sleep", 200 * MS), FORK(101, FORK(102, RUN("orphan", 100 * MS))), SLEEP("sleep", SECOND)),
               .traits = {.stall_at = 100 * MS, .stall_for = 500 * MS});
    assert_int_equal(recording->status.counts.target_cpu, 100 * MS);
    assert_int_equal(recording->unsampled.cpu, 100 * MS);
}

static void children_without_python_are_counted_apart(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(FORK(ANY_ID, EXEC("cc"), RUN("compile", 50 * MS)), WAIT, RUN("parent", 20 * MS), REPEAT(10)));
    assert_holds_all(recording, 200 * MS);
    assert_int_equal(recording->status.counts.other_cpu, 500 * MS);
    assert_int_equal(weights_of(recording, "compile").samples, 0);
}

static void time_from_before_the_recording_is_left_out(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(
        SCRIPT(FORK(101, RUN("reaped", 100 * MS)), WAIT, FORK(102, RUN("zombie", 100 * MS)), RUN("before", 200 * MS),
               SLEEP("sleep", 200 * MS), WAIT, RUN("during", 300 * MS), SLEEP("sleep", FOREVER)),
        .options = {.pid = FIRST_ID, .duration = SECOND}, .attach_after = 400 * MS);
    assert_holds_all(recording, 300 * MS);
    assert_int_equal(recording->unsampled.cpu, 0);
    assert_int_equal(recording->status.end, END_DURATION);
    assert_int_equal(recording->length, SECOND);
}

static void ticks_that_are_always_late_stand_for_the_missed_ones(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(RUN("a", 1500 * MS), RUN("b", 500 * MS)), .traits.lateness = 5 * MS);
    assert_holds_all(recording, 2 * SECOND);
    assert_near(weights_of(recording, "b").cpu, 500 * MS, 15 * MS);
    assert_true(recording->status.counts.missed_ticks > 1500);
    assert_int_equal(recording->status.counts.stalled_ticks, 0);
    assert_int_equal(recording->unsampled.cpu, 0);
}

static void a_long_stall_does_not_go_to_the_next_stack(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(RUN("before", 200 * MS), RUN("missed", 490 * MS), RUN("after", 510 * MS)),
               .traits = {.stall_at = 200 * MS, .stall_for = 500 * MS});
    assert_holds_all(recording, 1200 * MS);
    assert_int_equal(weights_of(recording, "missed").samples, 0);
    /* A late tick stands for up to 20 ms, and the thread's debt is cut to 60 ms. */
    assert_in_range(weights_of(recording, "after").cpu, 500 * MS, 565 * MS);
    assert_near(recording->status.counts.missed_ticks, 499, 2);
    assert_int_equal(recording->status.counts.stalled_ticks, recording->status.counts.missed_ticks + 1 - 20);
}

static void samples_that_a_denied_stop_loses_are_unsampled(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(RUN("work", 500 * MS)), .traits.denies_stops = true);
    bool stops = recording_engine() == &engine_ptrace;
    assert_holds_all(recording, 500 * MS);
    assert_int_equal(recording->unsampled.cpu, stops ? 500 * MS : 0);
    assert_near(recording->status.counts.denied, stops ? 500 : 0, stops ? 5 : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_function_gets_its_time),
        cmocka_unit_test(ticks_do_not_keep_step_with_a_loop_of_one_period),
        cmocka_unit_test(threads_get_their_own_time_however_the_clocks_lag),
        cmocka_unit_test(a_thread_that_wakes_among_hundreds_gets_its_time),
        cmocka_unit_test(threads_briefer_than_a_period_get_their_time_together),
        cmocka_unit_test(a_thread_or_process_that_no_tick_saw_is_unsampled),
        cmocka_unit_test(brief_children_are_counted_in_full),
        cmocka_unit_test(an_orphan_that_the_sampler_reaps_is_counted),
        cmocka_unit_test(children_without_python_are_counted_apart),
        cmocka_unit_test(time_from_before_the_recording_is_left_out),
        cmocka_unit_test(ticks_that_are_always_late_stand_for_the_missed_ones),
        cmocka_unit_test(a_long_stall_does_not_go_to_the_next_stack),
        cmocka_unit_test(samples_that_a_denied_stop_loses_are_unsampled),
    };
    return run_with_each_engine(tests, ARRAY_LENGTH(tests));
}
