/* When a recording ends, once the processes that the user named have ended. */
#include "../scripted/recording.h"
#include "sampler/survivors.h"
#include "util/alloc.h"

#define PAUSE SLEEP("pause", 50 * MS)

/* A child is found up to 3.5 ms late, and an end is noticed at the next tick. */
static void assert_ends_at(const struct recording *recording, int64_t time)
{
    assert_int_equal(recording->status.end, END_TARGET_EXITED);
    assert_near(recording->length, time, 6 * MS);
}

static void a_lone_command_ends_the_recording_with_its_status(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(PAUSE, EXIT(7)));
    assert_ends_at(recording, 50 * MS);
    assert_int_equal(recording->status.command_status, 7);
    assert_false(recording->status.follows_survivors);
}

static void a_daemon_is_followed_even_while_it_sleeps(void **state)
{
    (void)state;
    for (process_id attach_to = 0; attach_to <= FIRST_ID; attach_to += FIRST_ID) {
        const struct recording *recording = RECORD(
            SCRIPT(PAUSE, FORK(101, NEW_SESSION, FORK(102, SLEEP("sleep", 2 * SECOND), RUN("daemon", 100 * MS)))),
            .options.pid = attach_to);
        assert_ends_at(recording, 2150 * MS);
        assert_near(weights_of(recording, "daemon").cpu, 100 * MS, 5 * MS);
        assert_true(recording->status.follows_survivors);
        assert_int_equal(recording->status.end_count, 1);
        assert_int_equal(recording->status.ends[0].pid, FIRST_ID);
        assert_near(recording->status.ends[0].time - recording->status.started_at, 50 * MS, 2 * MS);
    }
}

static void a_worker_of_a_command_is_followed_until_it_has_rested_for_1500_ms(void **state)
{
    (void)state;
    assert_ends_at(RECORD(SCRIPT(FORK(101, SLEEP("wait", FOREVER)), PAUSE)), 1500 * MS);
    const struct recording *recording =
        RECORD(SCRIPT(FORK(101, SLEEP("wait", SECOND), RUN("work", 30 * MS), SLEEP("wait", FOREVER)), PAUSE));
    assert_ends_at(recording, 2520 * MS); /* its first 20 ms are notable work, and the rest are not */
}

static void after_attaching_even_a_waiting_worker_is_followed(void **state)
{
    (void)state;
    assert_ends_at(RECORD(SCRIPT(FORK(101, SLEEP("wait", 2 * SECOND)), PAUSE), .options.pid = FIRST_ID), 2 * SECOND);
}

static void a_survivor_without_python_is_given_a_moment_to_start_it(void **state)
{
    (void)state;
    for (process_id attach_to = 0; attach_to <= FIRST_ID; attach_to += FIRST_ID) {
        assert_ends_at(RECORD(SCRIPT(FORK(101, EXEC("sh"), RUN("loop", FOREVER)), PAUSE), .options.pid = attach_to),
                       SURVIVOR_GRACE);
        assert_ends_at(
            RECORD(SCRIPT(FORK(101, EXEC("sh"), RUN("load", 200 * MS), EXEC("python"), RUN("work", 300 * MS)), PAUSE),
                   .options.pid = attach_to),
            500 * MS);
    }
}

static void nothing_is_followed_after_a_killed_command_or_without_subprocesses(void **state)
{
    (void)state;
    assert_ends_at(RECORD(SCRIPT(FORK(101, RUN("work", FOREVER)), PAUSE, EXIT(LAUNCH_STATUS_SIGNALLED + 9))), 50 * MS);
    assert_ends_at(RECORD(SCRIPT(FORK(101, EXEC("python"), RUN("work", FOREVER)), PAUSE), .program = "sh",
                          .no_subprocesses = true),
                   50 * MS);
}

static void several_named_processes_are_followed_while_any_lives(void **state)
{
    (void)state;
    process_id more[] = {102, 101};
    const struct recording *recording =
        RECORD(SCRIPT(FORK(101, RUN("first", 100 * MS)), FORK(102, RUN("second", 300 * MS)), SLEEP("sleep", FOREVER)),
               .options = {.pid = 101, .more_pids = {more, ARRAY_LENGTH(more), 0}});
    assert_string_equal(recording->processes, "101 python, 102 python");
    assert_ends_at(recording, 300 * MS);
    assert_int_equal(recording->status.end_count, 2);
    assert_int_equal(recording->status.ends[0].pid, 101);
    assert_int_equal(recording->status.ends[1].pid, 102);
    assert_int_equal(recording->status.counts.target_cpu,
                     400 * MS - 2 * (recording->status.started_at - machine->started_at));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_command_ends_the_recording_with_its_status),
        cmocka_unit_test(a_daemon_is_followed_even_while_it_sleeps),
        cmocka_unit_test(a_worker_of_a_command_is_followed_until_it_has_rested_for_1500_ms),
        cmocka_unit_test(after_attaching_even_a_waiting_worker_is_followed),
        cmocka_unit_test(a_survivor_without_python_is_given_a_moment_to_start_it),
        cmocka_unit_test(nothing_is_followed_after_a_killed_command_or_without_subprocesses),
        cmocka_unit_test(several_named_processes_are_followed_while_any_lives),
    };
    return run_with_each_engine(tests, ARRAY_LENGTH(tests));
}
