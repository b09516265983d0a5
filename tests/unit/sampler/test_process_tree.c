/* Which processes are followed. A launched one shows as "pyprof" first, since it is found before its exec. */
#include "../scripted/recording.h"
#include "util/alloc.h"

#define WORK RUN("work", 100 * MS)
#define LAUNCHED "100 pyprof, 100 python"

/* A scan can find a process 10 ms late. Its samples then make up for most of that. */
static void assert_worked(const struct recording *recording, process_id pid)
{
    assert_near(weights_of_process(recording, pid).cpu, 100 * MS, 12 * MS);
}

static void children_and_grandchildren_are_followed(void **state)
{
    (void)state;
    for (int lacks_lists = 0; lacks_lists <= 1; lacks_lists++) {
        const struct recording *recording =
            RECORD(SCRIPT(SLEEP("sleep", 50 * MS), FORK(200, FORK(150, WORK), WORK, WAIT, SLEEP("sleep", 50 * MS)),
                          WAIT, WORK),
                   .traits.lacks_child_lists = lacks_lists);
        assert_string_equal(recording->processes, LAUNCHED ", 100>200 python, 200>150 python");
        assert_string_equal(recording->ended_processes, "150, 200, 100");
        assert_worked(recording, 100);
        assert_worked(recording, 200);
        assert_worked(recording, 150);
    }
}

static void attaching_finds_the_descendants_of_a_sleeper_and_no_others(void **state)
{
    (void)state;
    for (int lacks_lists = 0; lacks_lists <= 1; lacks_lists++) {
        const struct recording *recording =
            RECORD(SCRIPT(FORK(101, FORK(102, FORK(103, RUN("worker", FOREVER)), WAIT), WAIT),
                          FORK(104, RUN("sibling", FOREVER)), WAIT),
                   .options = {.pid = 101, .duration = 100 * MS}, .attach_after = SECOND,
                   .traits.lacks_child_lists = lacks_lists);
        assert_string_equal(recording->processes, "101 python, 101>102 python, 102>103 python");
        assert_worked(recording, 103);
        assert_int_equal(recording->status.counts.target_cpu, recording->length);
    }
}

static void pyprof_does_not_follow_itself(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(SLEEP("sleep", FOREVER)), .options = {.pid = INIT_ID, .duration = 50 * MS});
    assert_string_equal(recording->processes, "1 init, 1>100 python");
}

static void a_process_is_sampled_only_while_it_runs_python(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(
        SCRIPT(RUN("first", 100 * MS), EXEC("sh"), RUN("shell", 100 * MS), EXEC("python"), RUN("last", 100 * MS)));
    assert_string_equal(recording->processes, LAUNCHED ", 100 sh, 100 python");
    assert_near(weights_of(recording, "first").cpu, 100 * MS, 5 * MS);
    assert_near(weights_of(recording, "last").cpu, 100 * MS, 5 * MS);
    assert_int_equal(weights_of(recording, "shell").samples, 0);
    assert_near(recording->status.counts.other_cpu, 100 * MS, 2 * MS);
    assert_int_equal(recording->status.counts.target_cpu + recording->status.counts.other_cpu, 300 * MS);
}

static void any_thread_may_call_exec(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(THREAD(101, SLEEP("sleep", 300 * MS), EXEC("python"), WORK), RUN("old", FOREVER)));
    assert_near(weights_of(recording, "old").cpu, 300 * MS, 5 * MS);
    assert_near(weights_of(recording, "work").cpu, 100 * MS, 5 * MS);
    assert_int_equal(recording->status.counts.target_cpu, 400 * MS);
}

static void a_process_lives_on_after_its_main_thread(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(THREAD(101, SLEEP("sleep", 50 * MS), WORK, EXIT(0)), EXIT_THREAD),
                                               .options.pid = FIRST_ID, .attach_after = 10 * MS);
    assert_worked(recording, 100);
    assert_int_equal(recording->status.end, END_TARGET_EXITED);
}

static void a_child_of_vfork_is_left_alone_until_its_exec(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(VFORK(101, RUN("shared", 50 * MS), EXEC("python"), WORK), WAIT, RUN("reap", MS)));
    assert_int_equal(weights_of(recording, "shared").samples, 0);
    assert_in_range(weights_of(recording, "work").cpu, 90 * MS, 130 * MS);
    assert_int_equal(recording->status.counts.target_cpu, 151 * MS);
}

static void a_reused_id_is_a_new_process(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(
        SCRIPT(FORK(101, WORK), WAIT, FORK(101, TITLE("second"), RUN("second", 200 * MS)), WAIT, RUN("reap", MS)));
    assert_string_equal(recording->processes, LAUNCHED ", 100>101 python, 100>101 second");
    assert_string_equal(recording->ended_processes, "101, 101, 100");
    assert_near(weights_of(recording, "second").cpu, 200 * MS, 5 * MS);
    assert_int_equal(recording->status.counts.target_cpu, 301 * MS);
}

static void a_stranger_with_the_id_of_an_ended_child_is_not_followed(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(FORK(101, EXEC("python"), FORK(102, SLEEP("sleep", 50 * MS)), WAIT, SLEEP("sleep", FOREVER)),
                      SLEEP("sleep", 50 * MS + 1), FORK(102, RUN("stranger", FOREVER)), WAIT),
               .options = {.pid = 101, .duration = 200 * MS}, .attach_after = 10 * MS);
    assert_string_equal(recording->processes, "101 python, 101>102 python");
    assert_int_equal(recording->samples.count, 0);
    assert_int_equal(recording->status.counts.target_cpu, 0);
}

static void an_orphan_whose_parent_was_never_seen_is_followed(void **state)
{
    (void)state;
    for (process_id attach_to = 0; attach_to <= FIRST_ID; attach_to += FIRST_ID) {
        const struct recording *recording =
            RECORD(SCRIPT(SLEEP("sleep", 50 * MS), FORK(101, FORK(102, WORK)), SLEEP("sleep", 200 * MS)),
                   .options.pid = attach_to);
        assert_string_equal(recording->processes,
                            attach_to ? "100 python, 100>102 python" : LAUNCHED ", 100>102 python");
        assert_worked(recording, 102);
    }
}

static void the_orphan_of_a_sibling_is_not_followed(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(FORK(101, SLEEP("sleep", 200 * MS)), FORK(102, SLEEP("sleep", 50 * MS), FORK(103, WORK)), WAIT,
                      SLEEP("sleep", FOREVER)),
               .options.pid = 101);
    assert_string_equal(recording->processes, "101 python");
}

static void without_subprocesses_only_a_launcher_is_seen_through(void **state)
{
    (void)state;
    for (int lacks_lists = 0; lacks_lists <= 1; lacks_lists++) {
        const struct recording *recording =
            RECORD(SCRIPT(FORK(101, EXEC("python"), WORK, FORK(102, WORK), WAIT, RUN("reap", MS)), WAIT),
                   .program = "sh", .no_subprocesses = true, .traits.lacks_child_lists = lacks_lists);
        assert_string_equal(recording->ended_processes, "101, 100");
        assert_worked(recording, 101);
        assert_near(recording->status.counts.target_cpu, 101 * MS, MS); /* its last moments show only on reaping */
    }
}

static void a_new_title_is_sent(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(WORK, TITLE("idle"), WORK, TITLE("idle"), WORK, TITLE("busy"), WORK));
    assert_string_equal(recording->processes, LAUNCHED ", 100 idle, 100 busy");
}

static void after_32_titles_one_is_sent_each_second(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(TITLE("a"), RUN("work", 5 * MS), TITLE("b"), RUN("work", 5 * MS), REPEAT(50)));
    size_t titles = 1;
    for (const char *each = recording->processes; *each; each++) titles += *each == ',';
    assert_int_equal(titles, 33);
}

static void attaching_waits_a_while_for_an_interpreter(void **state)
{
    (void)state;
    const struct recording *recording =
        RECORD(SCRIPT(SLEEP("load", 600 * MS), EXEC("python"), SLEEP("sleep", 200 * MS), WORK), .program = "sh",
               .options.pid = FIRST_ID);
    assert_worked(recording, 100);
    recording = RECORD(SCRIPT(SLEEP("load", 800 * MS), EXEC("python"), WORK), .program = "sh", .options.pid = FIRST_ID);
    assert_int_equal(recording->status.end, END_FAILED);
    assert_string_equal(recording->status.error.message, "no Python in process 100");
}

static void an_unreadable_interpreter_is_an_error_only_if_there_is_no_other(void **state)
{
    (void)state;
    const struct recording *recording = RECORD(SCRIPT(WORK), .program = "old-python");
    assert_int_equal(recording->status.end, END_FAILED);
    assert_string_equal(recording->status.error.message, "process 100 (old-python): too old");
    recording = RECORD(SCRIPT(FORK(101, EXEC("old-python"), WORK), WAIT, WORK));
    assert_int_equal(recording->status.end, END_TARGET_EXITED);
    assert_worked(recording, 100);
}

struct walk {
    pid_list visited;
    process_id pruned;
};

static bool note_visit(void *context, process_id pid)
{
    struct walk *walk = context;
    VEC_PUSH(&walk->visited, pid);
    return pid != walk->pruned;
}

static pid_list walk_from_init(const struct step *script, process_id pruned)
{
    struct walk walk = {.pruned = pruned};
    machine_reset((struct machine_traits){0}, script, SECOND);
    machine_create_first(INIT_ID);
    machine_start_first("python");
    process_walk(INIT_ID, note_visit, &walk);
    return walk.visited;
}

static void a_walk_takes_parents_first_and_skips_the_caller_and_pruned_trees(void **state)
{
    (void)state;
    pid_list visited =
        walk_from_init(SCRIPT(FORK(300, FORK(200, WORK), WORK), FORK(400, FORK(500, WORK), WORK), WORK), 400);
    const process_id expected[] = {INIT_ID, PYPROF_ID, 100, 300, 400, 200};
    assert_int_equal(visited.count, ARRAY_LENGTH(expected));
    assert_memory_equal(visited.items, expected, sizeof expected);
    VEC_FREE(&visited);
}

static void a_walk_ends_after_4096_processes(void **state)
{
    (void)state;
    pid_list visited = walk_from_init(SCRIPT(FORK(ANY_ID, WORK), REPEAT(4100), WORK), PYPROF_ID);
    assert_int_equal(visited.count, 4096);
    VEC_FREE(&visited);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(children_and_grandchildren_are_followed),
        cmocka_unit_test(attaching_finds_the_descendants_of_a_sleeper_and_no_others),
        cmocka_unit_test(pyprof_does_not_follow_itself),
        cmocka_unit_test(a_process_is_sampled_only_while_it_runs_python),
        cmocka_unit_test(any_thread_may_call_exec),
        cmocka_unit_test(a_process_lives_on_after_its_main_thread),
        cmocka_unit_test(a_child_of_vfork_is_left_alone_until_its_exec),
        cmocka_unit_test(a_reused_id_is_a_new_process),
        cmocka_unit_test(a_stranger_with_the_id_of_an_ended_child_is_not_followed),
        cmocka_unit_test(an_orphan_whose_parent_was_never_seen_is_followed),
        cmocka_unit_test(the_orphan_of_a_sibling_is_not_followed),
        cmocka_unit_test(without_subprocesses_only_a_launcher_is_seen_through),
        cmocka_unit_test(a_new_title_is_sent),
        cmocka_unit_test(after_32_titles_one_is_sent_each_second),
        cmocka_unit_test(attaching_waits_a_while_for_an_interpreter),
        cmocka_unit_test(an_unreadable_interpreter_is_an_error_only_if_there_is_no_other),
        cmocka_unit_test(a_walk_takes_parents_first_and_skips_the_caller_and_pruned_trees),
        cmocka_unit_test(a_walk_ends_after_4096_processes),
    };
    return run_with_each_engine(tests, ARRAY_LENGTH(tests));
}
