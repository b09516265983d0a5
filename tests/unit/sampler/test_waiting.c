/* Threads that sleep or wait for a CPU: they get no CPU time, and with --idle they get wall time. */
#include "../scripted/recording.h"
#include "util/alloc.h"

static void only_a_thread_on_a_cpu_is_sampled_or_stopped(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(
        SCRIPT(THREAD(101, SLEEP("sleep", FOREVER)), THREAD(102, QUEUE("queue", FOREVER)), RUN("run", 500 * MS)));
    assert_near(weights_of(recording, "run").cpu, 500 * MS, 5 * MS);
    assert_int_equal(weights_of(recording, NULL).samples, weights_of(recording, "run").samples);
    assert_int_equal(machine->threads[101].stops, 0);
    assert_int_equal(machine->threads[102].stops, 0);
    assert_int_equal(machine->threads[FIRST_ID].stops,
                     recording_engine() == &engine_ptrace ? recording->samples.count : 0);
}

static void waiting_for_a_cpu_is_not_running(void **state)
{
    (void)state;
    const struct machine_traits systems[] = {{0}, {.clock_tick = 4 * MS}, {.has_one_cpu = true}};
    for (size_t i = 0; i < ARRAY_LENGTH(systems); i++) {
        const struct recording *recording = RECORD(
            SCRIPT(THREAD(101, QUEUE("queue", 10 * MS), RUN("long", 30 * MS), REPEAT(25)),
                   THREAD(102, RUN("short", 10 * MS), QUEUE("queue", 30 * MS), REPEAT(25)), SLEEP("join", 1010 * MS)),
            .traits = systems[i]);
        assert_int_equal(recording->status.counts.target_cpu, SECOND);
        assert_near(weights_of(recording, "long").cpu, 750 * MS, 10 * MS);
        assert_near(weights_of(recording, "short").cpu, 250 * MS, 10 * MS);
        /* A thread that left the sampler's CPU 10 microseconds before a tick seems to have made way for it. That
         * happens at one in a hundred of the 50 switches. */
        assert_in_range(weights_of(recording, "queue").samples, 0, systems[i].has_one_cpu ? 4 : 0);
    }
}

static void without_switch_counts_the_clocks_still_divide_the_time(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(THREAD(101, RUN("half", 2 * MS), QUEUE("half", 2 * MS), REPEAT(250)), RUN("whole", SECOND)),
               .traits.has_rough_usage = true);
    /* A weight falls to nothing once it is ahead by 8 periods and twice the lag. */
    assert_near(weights_of(recording, "half").cpu, 500 * MS, 8 * MS + 2 * THREAD_CLOCK_LAG);
    assert_near(weights_of(recording, "whole").cpu, SECOND, 2 * THREAD_CLOCK_LAG);
}

static void with_idle_each_state_gets_its_wall_time(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(RUN("work", 200 * MS), QUEUE("work", 300 * MS), RUN("work", 100 * MS), SLEEP("sleep", 400 * MS)),
               .options.idle = true);
    assert_near(weights_in_state(recording, "work", WAIT_NONE).wall, 300 * MS, 5 * MS);
    assert_near(weights_in_state(recording, "work", WAIT_RUNNABLE).wall, 300 * MS, 5 * MS);
    assert_near(weights_in_state(recording, "sleep", WAIT_SLEEP).wall, 400 * MS, 2 * MS);
    assert_near(weights_of(recording, NULL).wall, SECOND, 2 * MS);
    assert_near(weights_of(recording, NULL).cpu, 300 * MS, 5 * MS);
    assert_int_equal(weights_of(recording, NULL).cpu, weights_in_state(recording, "work", WAIT_NONE).cpu);
}

static void with_idle_every_thread_has_the_same_wall_time_even_if_ticks_are_late(void **state)
{
    (void)state;
    for (int64_t lateness = 0; lateness <= 5 * MS; lateness += 5 * MS) {
        const struct recording *recording =
            RECORD(SCRIPT(THREAD(101, SLEEP("sleep", FOREVER)), RUN("run", FOREVER)), .traits.lateness = lateness,
                   .options = {.idle = true, .duration = SECOND});
        assert_near(weights_of(recording, "run").wall, SECOND, 2 * MS + lateness);
        assert_int_equal(weights_of(recording, "sleep").wall, weights_of(recording, "run").wall);
        assert_int_equal(weights_of(recording, "sleep").samples, weights_of(recording, "run").samples);
        assert_int_equal(machine->threads[101].stops, 0);
    }
}

static void with_idle_waits_shorter_than_a_period_keep_their_time(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(RUN("work", MS / 10), SLEEP("sleep", MS / 10), REPEAT(5000)), .options.idle = true);
    assert_near(weights_of(recording, NULL).wall, SECOND, 3 * MS);
    /* Four standard deviations of 1000 samples that each have an even chance. */
    assert_near(weights_in_state(recording, NULL, WAIT_SLEEP).wall, 500 * MS, 64 * MS);
}

static void with_idle_a_stall_counts_for_at_most_100_ms(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(SLEEP("sleep", SECOND)), .options.idle = true,
                                               .traits = {.stall_at = 200 * MS, .stall_for = 500 * MS});
    assert_near(weights_of(recording, "sleep").wall, 600 * MS, 3 * MS);
}

static void with_gil_nothing_is_unsampled(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(
        SCRIPT(SLEEP("sleep", 200 * MS), RUN("missed", 200 * MS), SLEEP("sleep", 300 * MS), RUN("held", 100 * MS)),
        .options.gil = true, .traits = {.stall_at = 100 * MS, .stall_for = 500 * MS});
    assert_near(weights_of(recording, "held").wall, 100 * MS, 2 * MS);
    assert_int_equal(weights_of(recording, NULL).wall, weights_of(recording, "held").wall);
    assert_int_equal(recording->unsampled.cpu, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_thread_on_a_cpu_is_sampled_or_stopped),
        cmocka_unit_test(waiting_for_a_cpu_is_not_running),
        cmocka_unit_test(without_switch_counts_the_clocks_still_divide_the_time),
        cmocka_unit_test(with_idle_each_state_gets_its_wall_time),
        cmocka_unit_test(with_idle_every_thread_has_the_same_wall_time_even_if_ticks_are_late),
        cmocka_unit_test(with_idle_waits_shorter_than_a_period_keep_their_time),
        cmocka_unit_test(with_idle_a_stall_counts_for_at_most_100_ms),
        cmocka_unit_test(with_gil_nothing_is_unsampled),
    };
    return run_with_each_engine(tests, ARRAY_LENGTH(tests));
}
